from support.shop import context, project  # noqa: F401
