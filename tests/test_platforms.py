import pytest

from forgeline import platforms


@pytest.mark.parametrize(
    ("platform", "virtual", "selectors"),
    [
        (
            "linux-64",
            "__unix=0 __linux=4.18 __glibc=2.28 __archspec=1=x86_64",
            "linux linux64 unix x86 x86_64",
        ),
        (
            "linux-aarch64",
            "__unix=0 __linux=4.18 __glibc=2.28 __archspec=1=aarch64",
            "aarch64 linux linuxaarch64 unix",
        ),
        ("linux-32", "__unix=0 __linux=4.18 __glibc=2.28 __archspec=1=32", "linux linux32 unix x86"),
        ("osx-arm64", "__unix=0 __osx=14.0 __archspec=1=arm64", "arm64 osx osxarm64 unix"),
        ("win-64", "__win=10 __archspec=1=x86_64", "win win64 x86 x86_64"),
    ],
)
def test_virtual_packages_and_selectors(platform, virtual, selectors):
    """Locks store the virtual packages, so a change here makes users' locks stale."""
    assert platforms.virtual_packages(platform) == tuple(virtual.split())
    assert {name for name, holds in platforms.selector_flags(platform).items() if holds} == set(
        selectors.split()
    )


def test_only_platforms_and_noarch_are_subdirs():
    assert all(map(platforms.is_subdir, ("noarch", *platforms.PLATFORMS)))
    assert not any(map(platforms.is_subdir, ("logs", "src_cache", "my-folder", "linux")))
