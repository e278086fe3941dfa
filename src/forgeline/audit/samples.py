"""Tell test data and examples, which may be broken on purpose, from the files that are meant to be used."""

_FOLDERS = frozenset(
    {"test", "tests", "testdata", "test_data", "test-data", "testsuite", "fixtures", "examples", "samples"}
)


def is_sample(path: str) -> bool:
    return not _FOLDERS.isdisjoint(path.lower().split("/")[:-1])
