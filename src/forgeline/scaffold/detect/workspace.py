"""A scratch copy of the project, and the environments and sandbox in which `init` configures it."""

import hashlib
import itertools
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forgeline.build import work_folders
from forgeline.build.failures import script_excerpt
from forgeline.builders import sandbox
from forgeline.conda import installer
from forgeline.conda.masking import mask
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import explain_failure
from forgeline.model.outputs import normalize_key
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import DEFAULT_CHANNELS, Solution, SolveRequest, Unsolvable
from forgeline.platforms import DEFAULT_PLATFORM, virtual_packages
from forgeline.scaffold.axes import gcc_for, python_pin
from forgeline.scaffold.detect.configuration import TrialVariant
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.project import BUILD_FOLDER, RecipeFormat
from forgeline.scaffold.source_tree import SourceTree
from forgeline.scaffold.templating import render_template
from forgeline.util import files, process
from forgeline.util.cache import cache_root

TRIAL_ARCHITECTURE = "89-real"
"""One is quicker than the recipe's list. Any other in nvcc's flags is the project's own."""

TIME_LIMIT = 600
"""In seconds, for one run of the build system."""

_TOOLS = ("cmake", "ninja", "make", "pkg-config")
_ACTIVATE = """
for CONDA_PREFIX in "$PREFIX" "$BUILD_PREFIX"; do
  export CONDA_PREFIX
  for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    [ ! -f "$script" ] || . "$script" >/dev/null
  done
done
set -e
"""


class UnsolvableError(Exception):
    """The trial's packages cannot be installed together. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Run:
    succeeded: bool
    output: str
    folder: Path
    """An empty folder before the run, which had it as `$BUILD_DIR`."""
    prefix: Path


@contextmanager
def open_workspace(tree: SourceTree, solver: Solver, recipe_format: RecipeFormat) -> Iterator["Workspace"]:
    """Raises UnavailableError where no sandbox can start."""
    sandbox.require()
    with work_folders.work_folder(f"init {tree.root}", "init") as folder:
        work_folders.empty(folder)
        try:
            yield Workspace(tree, folder, solver, recipe_format)
        finally:
            work_folders.remove(folder)


class Workspace:
    """The sandbox sees a copy of the sources, since many projects write beside theirs when they configure."""

    def __init__(self, tree: SourceTree, folder: Path, solver: Solver, recipe_format: RecipeFormat) -> None:
        self.tree, self.solver, self._folder, self._recipe_format = tree, solver, folder, recipe_format
        self.source, self.recipe, self.scratch = (
            folder / "sandbox" / n for n in ("work", "recipe", "builds")
        )
        self._numbers = itertools.count()
        self._solutions: dict[SolveRequest, Solution | Unsolvable] = {}
        self.source.mkdir(parents=True)
        for path in tree.entries:
            copy = self.source / path.relative_to(tree.top)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir() and not path.is_symlink():
                copy.mkdir(exist_ok=True)
            elif path.is_symlink() and self._leads_inside(path) and path.readlink().is_absolute():
                copy.symlink_to(self.source / path.resolve().relative_to(tree.top))
            else:
                shutil.copy2(path, copy, follow_symlinks=path.is_file() and not self._leads_inside(path))
        self.write_recipe_files({"override_flags.sh": render_template("override_flags.sh", {})})

    @property
    def project(self) -> Path:
        """The copy of the top build file's folder."""
        return self.source / self.tree.subfolder

    def original(self, path: Path) -> Path | None:
        """The user's file of which this is a copy."""
        if (
            path.is_relative_to(self.source)
            and (own := self.tree.top / path.relative_to(self.source)).exists()
        ):
            return own
        return None

    def holds(self, path: Path) -> bool:
        """Whether this is a file of the sandbox's own, and no link that leads out of it."""
        return path.is_file() and path.resolve().is_relative_to(self.source.parent)

    def write_recipe_files(self, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            files.write_text(self.recipe / name, text)

    def solve(self, requests: Sequence[SolveRequest]) -> list[Solution | Unsolvable]:
        new = [request for request in requests if request not in self._solutions]
        self._solutions.update(zip(new, self.solver.solve(new), strict=True))
        return [self._solutions[request] for request in requests]

    def packages_named_like(self, name: str) -> list[str]:
        """The conda-forge packages that may hold a library, the likeliest first."""
        plain = name.lower()
        stems = dict.fromkeys([plain, plain.removeprefix("lib"), re.sub(r"[-_]?[\d.]+$", "", plain)])
        forms = ("lib{}-devel", "{}-devel", "{}-cpp", "lib{}", "{}")
        spellings = (form.format(stem) for stem in stems for form in forms)
        names = dict.fromkeys(one for text in spellings for one in (text, text.replace("_", "-")))
        return [one for one in names if one in self._published_names]

    def run(self, lines: Iterable[str], variant: TrialVariant, packages: Sequence[Library]) -> Run:
        """Run shell commands in the source folder, with the variables and packages of a build."""
        build, host = map(self._records, (build_request(variant, packages), host_request(variant, packages)))
        # Compilers take long to link and are the same for most projects, so they are kept.
        digest = hashlib.sha256(" ".join(map(str, build)).encode()).hexdigest()[:8]
        build_prefix = Path(compilers_prefix() + digest)
        prefix = self._folder / f"host-{variant.cuda}"
        for records, place, label in ((build, build_prefix, "compilers"), (host, prefix, "libraries")):
            installer.install(records, place, label=label, worker=self.solver.worker, link_scripts=False)
        folder = self.scratch / str(next(self._numbers))
        folder.mkdir(parents=True)
        box = sandbox.Sandbox(
            readable=frozenset({build_prefix, prefix}), writable=frozenset({folder.parents[1]})
        )
        script = "\n".join([_ACTIVATE, f"export CUDAARCHS={TRIAL_ARCHITECTURE}", *lines])
        output: list[str] = []
        status = process.stream(
            [*box.command(), "timeout", str(TIME_LIMIT), "bash", "-c", script],
            output.append,
            cwd=self.source,
            env=self._variables(variant, build_prefix, prefix) | {"BUILD_DIR": str(folder)},
        )
        if status == 124:
            output.append(f"error: it did not end within {TIME_LIMIT} seconds")
        return Run(succeeded=not status, output="\n".join(output), folder=folder, prefix=prefix)

    def explain(self, run: Run) -> str:
        """The lines of a failed run's output that say why, without the scratch folders' paths."""
        text = run.output.replace(f"{self.source}/", "").replace(str(run.prefix), "$PREFIX")
        text = re.sub(rf"{re.escape(compilers_prefix())}\w+", "$BUILD_PREFIX", text)
        text = text.replace(str(run.folder), BUILD_FOLDER).replace(f"{self.source.parent}/", "")
        return script_excerpt(mask(text).splitlines())

    @property
    def cd_to_project(self) -> str:
        return f"cd {shlex.quote(str(self.project))}"

    @cached_property
    def _published_names(self) -> frozenset[str]:
        return frozenset(self.solver.names(DEFAULT_CHANNELS, DEFAULT_PLATFORM))

    def _leads_inside(self, link: Path) -> bool:
        return link.resolve().is_relative_to(self.tree.top)

    def _records(self, request: SolveRequest) -> tuple[PackageRecord, ...]:
        if not request.specs:
            return ()
        [answer] = self.solve([request])
        if isinstance(answer, Unsolvable):
            raise UnsolvableError(explain_failure(answer, request).text)
        return answer.records

    def _variables(self, variant: TrialVariant, build_prefix: Path, prefix: Path) -> dict[str, str]:
        return {
            "PATH": f"{build_prefix}/bin:{prefix}/bin:/usr/bin:/bin",
            "HOME": "/tmp",
            "LANG": "C.UTF-8",
            # CMake retries an unreachable server for minutes, but gives up at once on an unknown proxy.
            "all_proxy": "http://no-network.invalid",
            "CONDA_BUILD": "1",
            "CONDA_BUILD_STATE": "BUILD",
            "CPU_COUNT": "1",
            "BUILD_PREFIX": str(build_prefix),
            "PREFIX": str(prefix),
            "PYTHON": f"{prefix}/bin/python",
            "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
            "SRC_DIR": str(self.source),
            "RECIPE_DIR": str(self.recipe),
            "PKG_NAME": "project",
            "PKG_VERSION": "0",
            "build_platform": DEFAULT_PLATFORM,
            "target_platform": DEFAULT_PLATFORM,
            "cuda_compiler_version": variant.cuda,
            # Only rattler-build sets it. Some projects then build for any processor.
            **({"SOURCE_DATE_EPOCH": "1700000000"} if self._recipe_format == "recipe.yaml" else {}),
        }


def compilers_prefix() -> str:
    """What the path of every trial's build environment begins with."""
    return str(cache_root().resolve() / "tools" / "compilers-")


def build_request(variant: TrialVariant, packages: Sequence[Library]) -> SolveRequest:
    gcc = gcc_for(variant.cuda)
    compilers = [f"gcc_{DEFAULT_PLATFORM} {gcc}.*", f"gxx_{DEFAULT_PLATFORM} {gcc}.*"]
    compilers += [f"cuda-nvcc_{DEFAULT_PLATFORM} {variant.cuda}.*"] * variant.has_cuda
    tools = {*_TOOLS, *(spec.format(gcc=gcc) for library in packages for spec in library.build)}
    return _request([*compilers, f"sysroot_{DEFAULT_PLATFORM} 2.28.*", *sorted(tools)], variant, packages)


def host_request(variant: TrialVariant, packages: Sequence[Library]) -> SolveRequest:
    specs = {spec for library in packages for spec in library.host + library.headers_from}
    specs |= {f"cuda-version {variant.cuda}.*"} if variant.has_cuda else set()
    specs |= {f"python {python_pin(variant.python)}"} if "python" in specs else set()
    return _request(sorted(specs), variant, packages)


def _request(specs: Sequence[str], variant: TrialVariant, packages: Sequence[Library]) -> SolveRequest:
    pins = {key: version for library in packages for key, version in library.pins.items()}
    return SolveRequest(
        specs=tuple(
            f"{spec} {pins[key]}.*" if (key := normalize_key(spec)) in pins else spec for spec in specs
        ),
        virtual_packages=virtual_packages(DEFAULT_PLATFORM, cuda=variant.cuda if variant.has_cuda else None),
    )
