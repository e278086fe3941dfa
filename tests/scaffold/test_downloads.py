"""A project's downloads become packages or pinned sources, so that its build needs no network."""

import hashlib
import shutil
import subprocess

import pytest

from support.detection import detect, findings, libraries
from support.mirror import serving

pytestmark = pytest.mark.real

HEAD = "cmake_minimum_required(VERSION 3.25)\nproject(demo VERSION 1.0 LANGUAGES C)\ninclude(FetchContent)\n"
PROGRAM = "\nadd_executable(demo a.c)\ninstall(TARGETS demo)\n"


@pytest.fixture
def upstream(write, tmp_path):
    """A server with a header and an archive, and beside it a git repository."""
    for name in ("one", "two"):
        text = f"add_library({name} INTERFACE)\ntarget_include_directories({name} INTERFACE .)\n"
        write({f"up/{name}/CMakeLists.txt": text, f"up/{name}/{name}.h": f"#define {name.upper()} 0\n"})
    write({"up/three 3.h": "#define THREE 0\n"})
    shutil.make_archive(tmp_path / "up/one", "gztar", tmp_path / "up", "one")
    identity = "-c user.name=test -c user.email=test@example.invalid"
    script = f"git init -b main && git add . && git {identity} commit -m first"
    subprocess.run(script, shell=True, cwd=tmp_path / "up/two", check=True, capture_output=True)
    with serving(tmp_path / "up") as server:
        yield server


@pytest.mark.parametrize("builder", ["rattler-build", pytest.param("conda-build", marks=pytest.mark.full)])
def test_archives_repositories_and_files_are_pinned_and_the_build_needs_no_network(
    write, upstream, forgeline, monkeypatch, tmp_path, builder
):
    text = f"""
        FetchContent_Declare(one URL {upstream.url}/one.tar.gz)
        FetchContent_Declare(Two GIT_REPOSITORY file://{tmp_path}/up/two GIT_TAG main)
        FetchContent_Declare(unused URL {upstream.url}/absent.zip)
        FetchContent_MakeAvailable(one Two)
        set(address "{upstream.url}/three%203.h")
        FILE (DOWNLOAD
              ${{address}} ${{CMAKE_BINARY_DIR}}/three.h)
        link_libraries(one two)
        include_directories(${{CMAKE_BINARY_DIR}})
    """
    source = (
        "#include <one.h>\n#include <two.h>\n#include <three.h>\nint main(void) { return ONE + TWO + THREE; }"
    )
    monkeypatch.chdir(write({"p/CMakeLists.txt": HEAD + text + PROGRAM, "p/a.c": source}) / "p")
    outcome = forgeline("init", "--builder", builder, "--format", "json")
    assert [f["line"] for f in outcome.json["findings"] if f["rule"] == "download-replaced"] == [5, 6, 10]
    recipe = next((tmp_path / "p/recipe").glob("[rm]e*.yaml")).read_text()
    assert hashlib.sha256((tmp_path / "up/one.tar.gz").read_bytes()).hexdigest() in recipe
    assert (tmp_path / "up/two/.git/refs/heads/main").read_text().strip() in recipe
    outcome = forgeline("build", "--isolate", "--format", "json")
    assert outcome.status == 0, outcome.out


def test_a_conda_forge_package_is_preferred_unless_the_project_reads_the_downloads_files(write, upstream):
    text = f"""
        FetchContent_Declare(zlib URL {upstream.url}/one.tar.gz)
        FetchContent_MakeAvailable(zlib)
    """
    found = detect(write({"p/CMakeLists.txt": HEAD + text + PROGRAM, "p/a.c": ""}) / "p", configure=True)
    assert (libraries(found), len(found.project.sources), upstream.requests) == ({"zlib"}, 1, [])
    assert "find_package(ZLIB REQUIRED GLOBAL)" in found.project.recipe_files["packages/zlib/CMakeLists.txt"]

    text += "configure_file(${zlib_SOURCE_DIR}/one.h one.h)"
    found = detect(write({"p/CMakeLists.txt": HEAD + text + PROGRAM}) / "p", configure=True)
    assert (libraries(found), found.project.sources[1].target) == (set(), "_downloads/zlib")


def test_the_package_is_found_although_the_download_claims_its_name(write, upstream):
    text = f"""
        list(APPEND CMAKE_MODULE_PATH ${{CMAKE_SOURCE_DIR}})
        FetchContent_Declare(fmt URL {upstream.url}/v10.1.0.zip FIND_PACKAGE_ARGS)
        FetchContent_MakeAvailable(fmt)
        link_libraries(fmt::fmt)
    """
    root = write(
        {"p/CMakeLists.txt": HEAD + text + PROGRAM, "p/a.c": "", "p/Findfmt.cmake": "set(fmt_FOUND NO)"}
    )
    found = detect(root / "p", configure=True)
    assert (found.is_configured, libraries(found), upstream.requests) == (True, {"fmt"}, [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("URL {url}/absent.zip", "status 404"),
        ("URL {url}/one.tar.gz URL_HASH MD5=" + "0" * 32, "the project expects"),
        ("URL http://me:s3cr3t-word@{host}/one.tar.gz", "password"),
    ],
)
def test_what_cannot_be_pinned_is_reported_with_its_line(write, upstream, arguments, cause):
    arguments = arguments.format(url=upstream.url, host=upstream.url.partition("//")[2])
    text = f"FetchContent_Declare(one {arguments})\nFetchContent_MakeAvailable(one)"
    found = detect(write({"p/CMakeLists.txt": HEAD + text + PROGRAM, "p/a.c": ""}) / "p", configure=True)
    assert [f.line for f in findings(found, "downloads-during-build") if cause in f.message] == [4]
    assert "s3cr3t" not in str(found.findings)


def test_a_meson_wrap_is_pinned(write, upstream, tmp_path):
    write({"up/four/meson.build": "project('four')\nfour_dep = declare_dependency()\n"})
    archive = shutil.make_archive(tmp_path / "up/four", "gztar", tmp_path / "up", "four")
    with open(archive, "rb") as stream:  # noqa: PTH123
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    files = {
        "p/meson.build": "project('demo', 'c')\nsubproject('four')\nexecutable('a', 'a.c', install: true)\n",
        "p/subprojects/four.wrap": (
            f"[wrap-file]\ndirectory = four\nsource_url = {upstream.url}/four.tar.gz\n"
            f"source_filename = four.tar.gz\nsource_hash = {digest}\n"
        ),
        "p/a.c": "",
    }
    found = detect(write(files) / "p", configure=True)
    assert (found.is_configured, found.project.sources[1].sha256) == (True, digest)
