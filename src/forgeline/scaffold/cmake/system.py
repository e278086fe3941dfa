"""Configures a CMake project with real CMake, and writes the CMake side of its build script."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.rules.init import OPTIONAL_FEATURE
from forgeline.scaffold.cmake import reading, reports
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.downloads import Downloads
from forgeline.scaffold.cmake.file_api import QUERY, CodeModel
from forgeline.scaffold.cmake.interpreter import trace_calls
from forgeline.scaffold.cmake.settings import (
    ARCHITECTURES,
    NO_NATIVE_GPU,
    NO_STATIC_LIBRARIES,
    OLD_POLICIES,
    WRAPPED_FINDCUDA,
    included_files,
    library_definitions,
    needed_by,
)
from forgeline.scaffold.cmake.syntax import read_commands
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.detect import compile_flags as flags
from forgeline.scaffold.detect.build_system import BuildSystem, Trial
from forgeline.scaffold.detect.configuration import (
    Compilation,
    Configuration,
    LibraryUse,
    Metadata,
    Place,
    Settings,
    TrialVariant,
)
from forgeline.scaffold.detect.guessed_install import installs_nothing, with_guessed_install
from forgeline.scaffold.detect.usage import with_project_tests
from forgeline.scaffold.detect.workspace import TRIAL_ARCHITECTURE, Run, Workspace
from forgeline.scaffold.libraries import by_cmake_package, by_link_name
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import (
    BLA_VENDORS,
    BUILD_FOLDER,
    BuildScript,
    FeedstockSpec,
    VariantPart,
    cmake_script,
)
from forgeline.scaffold.quoting import Value, quote_setting, quote_shell
from forgeline.scaffold.source_tree import SourceTree

# FindCUDA forgets the setting of this name when it is also given CUDA_TOOLKIT_ROOT_DIR, but not the variable.
_WITH_FINDCUDA = f"export CUDA_NVCC_EXECUTABLE={quote_shell(flags.NVCC_WRAPPER)}"
_WITH_CUDA_LANGUAGE = f"export CUDACXX={quote_shell(flags.NVCC_WRAPPER)}"
_PACK_TESTS = (
    "# Pack the test programs and their data, for project_tests.sh to run against the installed package.",
    'printf \'%s\\n\' "${SRC_DIR}" "${BUILD_PREFIX}" "${PREFIX}" > build-folders.txt',
    "tar -czf project-tests.tar.gz --exclude=CMakeFiles --exclude='*.a' --exclude=project-tests.tar.gz -- *",
)


class CMake(BuildSystem):
    name = "CMake"
    runs_project_tests = True

    def __init__(self, tree: SourceTree, options: InitOptions) -> None:
        super().__init__(tree, options)
        self.build_file = tree.folder / "CMakeLists.txt"
        self.implied: Mapping[str, Value] = {}
        """What another tool that drives CMake would set."""
        self._downloads = Downloads()
        self._commands = cache(read_commands)
        self._interpret = cache(self._interpret_uncached)

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        given = {ARCHITECTURES: TRIAL_ARCHITECTURE, "BLA_VENDOR": "All", **settings}
        trace = self._interpret(frozenset(given.items()), variant.has_cuda)
        found = reading.describe(trace, self.build_file, settings, has_cuda=variant.has_cuda)
        libraries = [use.library for use in found.uses if use.library]
        return replace(found, variant=variant, part=needed_by(trace, libraries, has_cuda=variant.has_cuda))

    def configure(self, trial: Trial) -> Configuration:
        workspace, variant = trial.workspace, trial.variant
        run = self._run_cmake(trial)
        calls, targets = reports.read_trace(run.folder / "trace.json", workspace, Place(self.build_file))
        trace, values = CMakeTrace(calls), reports.read_cache(run.folder)
        model = CodeModel(run.folder, run.prefix)
        installed, surely_installed = model.installed_files()
        stated = (values.get(f"CMAKE_PROJECT_{key}", "") for key in ("NAME", "DESCRIPTION", "HOMEPAGE_URL"))
        name, summary, homepage = stated if (projects := trace.calls_to("project")) else ("", "", "")
        compilations = list(model.compilations())
        if any(_sets_native_gpu(call) for call in calls):
            compilations.append(Compilation(target="", flags="-arch=native", is_cuda=True))
        found = Configuration(
            place=projects[0].place if projects else Place(self.build_file),
            variant=variant,
            error="" if run.succeeded else workspace.explain(run),
            metadata=Metadata(
                name=name,
                version=projects[0].after("VERSION") if projects else "",
                summary=summary,
                homepage=homepage,
            ),
            languages=trace.languages,
            options=trace.options(values),
            uses=list(_uses(trace, model, run, values, targets)),
            blas_vendor=trace.blas_vendor,
            statements=trace.statements,
            compilations=compilations,
            binaries=model.binaries,
            installed=installed,
            surely_installed=surely_installed,
            tests=len(trace.calls_to("add_test", "gtest_discover_tests", "catch_discover_tests")),
        )
        found = replace(
            found,
            part=needed_by(
                trace, [use.library for use in found.uses if use.library], has_cuda=variant.has_cuda
            ),
        )
        if not self.implied and installs_nothing(found):
            found = with_guessed_install(found, workspace, built_in=BUILD_FOLDER)
        return self._downloads.add_to(found, trace)

    def supply(self, configuration: Configuration, workspace: Workspace) -> bool:
        return self._downloads.supply(configuration, workspace)

    def script(self, main: Configuration) -> BuildScript:
        return cmake_script(self.tree.quoted_subfolder, installs=not main.is_install_guessed)

    def obeys_cudaarchs(self, configuration: Configuration) -> bool:
        return not _uses_findcuda(configuration)

    def use_wrappers(self, configuration: Configuration, *, nvcc: bool, host: bool) -> VariantPart:
        setup = ["wrap_for_cmake"] * host + [flags.WRAP_NVCC] * nvcc
        definitions: dict[str, Value] = {}
        if nvcc and _uses_findcuda(configuration):
            definitions |= WRAPPED_FINDCUDA
            setup.append(_WITH_FINDCUDA)
        elif nvcc:
            setup.append(_WITH_CUDA_LANGUAGE)
            definitions |= NO_NATIVE_GPU if flags.GpuFlags.of(configuration).is_native else {}
        return VariantPart(setup=(flags.LOAD_WRAPPERS, *setup) if setup else (), definitions=definitions)

    def default_architectures(self, configuration: Configuration) -> str:
        if flags.GpuFlags.of(configuration):
            return ""
        with suppress(InputError):
            listed = self._interpret(frozenset(configuration.settings.items()), True).last_value(
                ARCHITECTURES
            )
            if re.fullmatch(r"(\d{2,3}[af]?(-real|-virtual)?;?)+", listed):
                return listed
        return ""

    def without_cuda(self, configuration: Configuration) -> Settings:
        names = {
            use.name for use in configuration.uses_of("cuda") if use.library and use.library.name == "cuda"
        }
        hidden = {
            f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in sorted(names & {"CUDA", "CUDAToolkit"})
        }
        return hidden | ({"CMAKE_CUDA_COMPILER": "NOTFOUND"} if "nvcc" in names else {})

    def shared_library_settings(self) -> Settings:
        # Static and object libraries that are linked into shared ones must be position-independent.
        return {"BUILD_SHARED_LIBS": "ON", "CMAKE_POSITION_INDEPENDENT_CODE": "ON"}

    def blas_settings(self, blas: str) -> Settings:
        return {"BLA_VENDOR": BLA_VENDORS[blas]}

    def finish(self, project: FeedstockSpec, builds: Sequence[Configuration]) -> FeedstockSpec:
        used = {name: value for part in project.parts for name, value in part.definitions.items()}
        project = replace(project, recipe_files={**project.recipe_files, **included_files(used)})
        if self.implied or not (self.options.project_tests and builds[-1].tests):
            return project
        project = replace(project, parts=(*project.parts, VariantPart(install=_PACK_TESTS)))
        return with_project_tests(project, source_files=("project-tests.tar.gz",), requirements=("cmake",))

    def check(self, main: Configuration) -> Iterator[Finding]:
        if self.tree.has("setup.py"):
            fix = "To package that instead, run init with --force --python X.Y."
            yield Place(self.tree.folder / "setup.py").finding(
                OPTIONAL_FEATURE, "the Python package is left out", fix=fix
            )

    def _interpret_uncached(self, settings: frozenset[tuple[str, str]], has_cuda: bool) -> CMakeTrace:
        given = {name: value for name, value in self.implied.items() if isinstance(value, str)} | dict(
            settings
        )
        return CMakeTrace(trace_calls(self.build_file.parent, given, has_cuda=has_cuda, read=self._commands))

    def _run_cmake(self, trial: Trial) -> Run:
        """Configure with every workaround turned on. The trace shows which ones the project needs."""
        workspace, variant, parts = trial.workspace, trial.variant, self._downloads.parts
        definitions: dict[str, Value] = {
            **OLD_POLICIES,
            **NO_STATIC_LIBRARIES,
            **self.implied,
            **library_definitions(trial.packages),
        }
        definitions |= {name: value for part in parts for name, value in part.definitions.items()}
        setup = [line for part in parts for line in part.setup]
        if variant.has_cuda:
            definitions |= {ARCHITECTURES: TRIAL_ARCHITECTURE, **WRAPPED_FINDCUDA, **NO_NATIVE_GPU}
            setup += [flags.LOAD_WRAPPERS, flags.WRAP_NVCC, _WITH_CUDA_LANGUAGE]
        definitions |= {**self.blas_settings(variant.blas), **trial.settings}
        workspace.write_recipe_files(included_files(definitions))
        folder = quote_shell(str(workspace.source / self.build_file.parent.relative_to(self.tree.top)))
        lines = [
            *setup,
            cmake_script().first_options,
            f"options+=({' '.join(quote_setting('-D', name, value) for name, value in definitions.items())})",
            f'install -D /dev/null "$BUILD_DIR/{QUERY}"',
            f'cmake -G Ninja -S {folder} -B "$BUILD_DIR" "${{options[@]}}" -Wno-dev -Wno-deprecated'
            " --no-warn-unused-cli --trace-expand"
            ' --trace-format=json-v1 --trace-redirect="$BUILD_DIR/trace.json"',
        ]
        return workspace.run(lines, variant, trial.packages)


def _uses(
    trace: CMakeTrace, model: CodeModel, run: Run, values: Settings, targets: set[str]
) -> Iterator[LibraryUse]:
    """Add to the trace's uses whether each was found, and whether the project stops without it."""
    absent, errors = set(reports.packages_not_found(run.output)), reports.error_text(run.output)
    interfaces = {
        call.arguments[0] for call in trace.calls_to("add_library") if "INTERFACE" in call.arguments
    }
    named = set()
    for use, call in trace.uses(
        shared=model.installed_targets("SHARED_LIBRARY") | interfaces,
        static=model.installed_targets("STATIC_LIBRARY"),
    ):
        named.add(use.name)
        variable = call.arguments[0]
        is_in_errors = bool(re.search(rf"(?<![\w/-]){re.escape(use.name)}(?![\w/-])", errors))
        if call.name == "find_library":
            is_missing = values.get(variable, "").endswith("NOTFOUND")
            is_in_errors |= f"\n{variable}" in errors
        elif call.name.startswith("pkg_"):
            is_missing = values.get(f"{variable}_FOUND") != "1"
        elif use.kind == "linked" and "::" not in use.name:
            is_missing = not (
                use.library or use.name in targets or any(run.prefix.glob(f"lib/lib{use.name}.*"))
            )
        elif use.kind == "linked":
            is_missing = use.name not in targets
        else:
            is_missing = use.name in absent or values.get(f"{use.name}_DIR", "").endswith("NOTFOUND")
        is_needed = use.kind == "optional" and is_missing and is_in_errors and not use.library
        yield replace(use, is_missing=is_missing, kind="required" if is_needed else use.kind)
    # The CMake files of a package that was found may ask for others, and an alias may name a target.
    unnamed = {name: by_cmake_package(name) for name in reports.packages_not_found(errors)}
    unnamed |= {name: by_link_name(name) for name in re.findall(r"\bCUDA::\w+", errors)}
    for name in sorted(unnamed.keys() - named):
        yield LibraryUse(
            name=name, library=unnamed[name], place=trace.calls[-1].place, shows_only_in_errors=True
        )


def _uses_findcuda(found: Configuration) -> bool:
    return found.variant.has_cuda and ARCHITECTURES not in found.part.definitions


def _sets_native_gpu(call: Call) -> bool:
    return call.name.startswith("set") and "native" in map(call.after, (ARCHITECTURES, "CUDA_ARCHITECTURES"))
