"""Run the tests of a package for another platform, under qemu or Wine. Neither builder can."""
