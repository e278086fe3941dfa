from support.shop import project, site  # noqa: F401
