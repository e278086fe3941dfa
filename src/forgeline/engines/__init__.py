"""One adapter per outside tool, one process runner, and the cache that holds the tools."""
