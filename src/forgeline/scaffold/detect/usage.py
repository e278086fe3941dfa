"""Works out a package's run exports, its public dependencies, and the tests of the installed package."""

import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from forgeline.model.specs import spec_name
from forgeline.scaffold.detect.configuration import HEADER_SUFFIXES, Configuration
from forgeline.scaffold.detect.configurator import packages_for
from forgeline.scaffold.detect.workspace import Workspace, compilers_prefix
from forgeline.scaffold.libraries import by_cmake_package, by_link_name, known_libraries
from forgeline.scaffold.project import FeedstockSpec, PackageTest
from forgeline.scaffold.quoting import FromVariable, quote_shell
from forgeline.scaffold.templating import render_template
from forgeline.util.files import read_text_or_empty

PROJECT_TESTS_FILE = "project_tests.sh"

_MAX_HEADERS_TRIED = 4
_SYSTEM_LIBRARIES_BY_NAME = r'-e "s#${BUILD_PREFIX}/[^;\" ]*/sysroot/[^;\" ]*/lib(\w+)\.(so|a)#-l\1#g"'
_TO_USERS_PREFIX = '-e "s#${BUILD_PREFIX}#${PREFIX}#g"'
_PLAIN = r"[\w.+/-]+"
_CMAKE_CONFIG = re.compile(rf"(?:lib|share)/(?:{_PLAIN}/)?([\w.+-]+?)(?:Config|-config)\.cmake")
_PKG_CONFIG = re.compile(r"(?:lib|share)/pkgconfig/([\w.+-]+)\.pc")
_IMPORTED_LIBRARY = re.compile(
    r"add_library\(\s*([\w:.+-]+)\s+(?:SHARED|STATIC|INTERFACE|UNKNOWN)\s+IMPORTED"
)
_FOUND_BY_USERS = re.compile(r"(?im)^\s*find_(?:dependency|package)\s*\(\s*([\w.+-]+)|^Requires[.\w]*:(.*)")


def run_export(found: Configuration, version: str) -> str:
    """The upper bound within which the package's sonames stay the same, such as `x.x`.

    A soname that is not the beginning of the version promises nothing, and nor does major version 0.
    """
    depths = []
    for binary in found.binaries:
        if binary.kind == "shared" and binary.is_installed:
            numbers = re.findall(r"\d+(?:\.\d+)*", re.sub(r"^lib[^.-]*", "", binary.soname))
            parts = numbers[-1].split(".") if numbers else []
            follows = parts not in ([], ["0"]) and version.split(".")[: len(parts)] == parts
            depths.append(len(parts) if follows else 2)
    return ".".join("x" * max(depths, default=0))


def public_requirements(found: Configuration) -> Iterator[str]:
    """The packages that users need beside this one to compile against it."""
    if found.python or not any(name.endswith(HEADER_SUFFIXES) for name in found.installed or ()):
        return
    named = {
        by_cmake_package(word) or by_link_name(word) or word.lower()
        for text in _read_config_files(found).values()
        for package, modules in _FOUND_BY_USERS.findall(text)
        for word in re.findall(r"[\w.+-]+", package or modules)
    }
    public = {use.library for use in found.uses if use.is_public or {use.library, use.name.lower()} & named}
    for library in (library for library in found.libraries if library in public and library.axis != "python"):
        provider = (
            "cudart" if library.name == "cuda" else found.variant.blas if library.axis == "blas" else ""
        )
        packages = known_libraries().get(provider, library).host
        yield from (spec for spec in packages if spec_name(spec) != "libgomp" and " * " not in spec)


def relocation_commands(found: Configuration) -> Iterator[str]:
    """Fix installed CMake and pkg-config files that name the build environment, as FindCUDA's results do."""
    texts = _read_config_files(found)
    if names := [name for name, text in texts.items() if compilers_prefix() in text and not found.python]:
        yield "# These files name the compilers' environment. Users have the toolkit in their own."
        paths = " ".join(quote_shell(FromVariable("PREFIX", f"/{name}")) for name in names)
        yield f"sed -i -E {_SYSTEM_LIBRARIES_BY_NAME} {_TO_USERS_PREFIX} {paths}"


def consumer_test(
    builds: Sequence[Configuration], name: str, workspace: Workspace | None
) -> tuple[tuple[PackageTest, ...], dict[str, str]]:
    """A test that builds a small program against the installed package, and its files for the recipe."""
    first, *others = (found.installed or {} for found in builds)
    installed = {path: source for path, source in first.items() if all(path in other for other in others)}
    package, module = (_best_match(pattern, installed, name) for pattern in (_CMAKE_CONFIG, _PKG_CONFIG))
    header = _usable_header(builds[0], installed, name, workspace) if workspace else ""
    # The driver's libraries are missing where there is no GPU, so such a program is only built.
    run = (
        () if any(one.driver_library for found in builds for one in found.libraries) else ("./consumer-test",)
    )
    files = {"consumer/main.cpp": render_template("consumer.cpp", {"header": header})}
    compile_with = '${CXX} ${CXXFLAGS} consumer/main.cpp -o consumer-test -I"${PREFIX}/include" ${LDFLAGS} '
    commands: tuple[str, ...]
    if package:
        values = {"package": package, "targets": _imported_targets(builds)}
        files["consumer/CMakeLists.txt"] = render_template("consumer.cmake", values)
        commands = ('cmake -G Ninja -S consumer -B . -DCMAKE_PREFIX_PATH="${PREFIX}"', "cmake --build .")
        tools: tuple[str, ...] = ("cmake", "ninja")
    elif module:
        commands, tools = (f"{compile_with}$(pkg-config --cflags --libs {module})",), ("pkg-config",)
    elif header:
        shared = (re.fullmatch(r"lib/lib([\w.+-]+)\.so", path) for path in installed)
        links = "".join(f" -l{found[1]}" for found in shared if found)
        commands, tools = (f'{compile_with}-L"${{PREFIX}}/lib"{links}',), ()
    else:
        return (), {}
    test = PackageTest(
        commands=(*commands, *run), recipe_files=("consumer/",), requirements=tools, compilers=("c", "cxx")
    )
    return (test,), files


def with_project_tests(
    project: FeedstockSpec,
    *,
    source_files: tuple[str, ...],
    requirements: tuple[str, ...],
    pytest_paths: Sequence[str] = (),
) -> FeedstockSpec:
    """Add a test that runs the project's own suite: with pytest on `pytest_paths`, or else with ctest."""
    test = PackageTest(
        commands=(f"bash {PROJECT_TESTS_FILE}",),
        recipe_files=(PROJECT_TESTS_FILE,),
        source_files=source_files,
        requirements=requirements,
    )
    paths = [quote_shell(f"./{path}") for path in pytest_paths]
    script = render_template(PROJECT_TESTS_FILE, {"pytest_paths": paths})
    return replace(
        project,
        tests=(*project.tests, test),
        recipe_files={**project.recipe_files, PROJECT_TESTS_FILE: script},
    )


def _read_config_files(found: Configuration) -> dict[str, str]:
    """The text of each installed CMake and pkg-config file, by its path in the package."""
    installed = (found.installed or {}).items()
    return {name: read_text_or_empty(path) for name, path in installed if name.endswith((".cmake", ".pc"))}


def _best_match(pattern: re.Pattern[str], installed: Mapping[str, Path], name: str) -> str:
    """Of the names that the pattern finds, the project's own, or else the shortest."""
    names = (found[1] for path in installed if (found := pattern.fullmatch(path)))
    return min(names, key=lambda one: (_normalize_name(one) != _normalize_name(name), len(one)), default="")


def _imported_targets(builds: Sequence[Configuration]) -> list[str]:
    paths = (
        path for found in builds for name, path in (found.installed or {}).items() if name.endswith(".cmake")
    )
    names = (name for path in paths for name in _IMPORTED_LIBRARY.findall(read_text_or_empty(path)))
    usable = [name for name in dict.fromkeys(names) if not name.lower().endswith("main")]
    return [name for name in usable if not name.lower().endswith("static")] or usable


def _usable_header(
    found: Configuration, installed: Mapping[str, Path], name: str, workspace: Workspace
) -> str:
    """The header most likely to be the main one, among those that a C++ compiler accepts on their own."""
    pattern = re.compile(rf"include/({_PLAIN}\.(?:h|hh|hpp|hxx))")
    headers = [match[1] for path in installed if (match := pattern.fullmatch(path))]
    headers.sort(
        key=lambda one: (
            _normalize_name(PurePosixPath(one).stem) != _normalize_name(name),
            one.count("/"),
            len(one),
        )
    )
    if not headers:
        return ""
    staged = workspace.scratch / "installed"
    for path, source in (found.installed or {}).items():
        if path.startswith("include/") and workspace.holds(source):
            (staged / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, staged / path)
    # Only the public dependencies will be there.
    public = set(public_requirements(found))
    libraries = [one for one in found.libraries if one.axis == "mpi" or public.intersection(one.host)]
    check = f"$CXX $CXXFLAGS -fsyntax-only -x c++ -I{shlex.quote(str(staged / 'include'))} -"
    lines = [
        f"if echo '#include <{header}>' | {check} 2>/dev/null; then echo usable {header}; exit; fi"
        for header in headers[:_MAX_HEADERS_TRIED]
    ]
    output = workspace.run(lines, found.variant, packages_for(found, libraries)).output
    return "".join(re.findall(r"(?m)^usable (.*)", output))


def _normalize_name(name: str) -> str:
    return re.sub(r"^lib|[^a-z0-9]", "", name.lower())
