from support.channels import demo, home, rattler_build  # noqa: F401
