import pytest

from support.scripted import findings

pytestmark = pytest.mark.real


def cmake_project(folder, name, stated, cached):
    return f"""
        mkdir -p {folder}/build; echo 'project({name} {stated})' > {folder}/CMakeLists.txt
        printf 'CMAKE_%s:STATIC=%s\\n' HOME_DIRECTORY "$(realpath {folder})" PROJECT_NAME {name} \\
          PROJECT_VERSION {cached} > {folder}/build/CMakeCache.txt
    """


def test_a_project_of_another_version_is_reported_also_when_cached(scripted, tiny):
    scripted(cmake_project(".", "Other", "VERSION 2.0.0", "2.0.0"))
    for _ in range(2):
        outcome = tiny.build()
        [finding] = findings(outcome, "version-mismatch")
        assert (outcome.status, "version 2.0.0, but the recipe says 1" in finding["message"]) == (0, True)


@pytest.mark.parametrize("scripted", ["rattler-build"], indirect=True)
@pytest.mark.parametrize(
    ("script", "count"),
    [
        (cmake_project(".", "Other", "VERSION 1.0.0", "1.0.0"), 0),
        (cmake_project(".", "Other", "C", "7.1"), 0),
        (cmake_project("bundled", "zlib", "VERSION 7.1", "7.1"), 0),
        ("install -D /dev/null $PREFIX/lib/python3.13/site-packages/a-3.1.dist-info/METADATA", 1),
    ],
)
def test_only_the_projects_own_version_counts(scripted, tiny, script, count):
    scripted(script)
    outcome = tiny.build()
    assert (outcome.status, len(findings(outcome, "version-mismatch"))) == (0, count)
