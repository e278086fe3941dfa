"""From a CMake project to its description: which builds it has, and what each needs and installs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.errors import InputError
from forgeline.findings import Finding, merged
from forgeline.rules.init import AXIS_NOT_FOUND
from forgeline.scaffold import advice
from forgeline.scaffold.architectures import VARIABLE, architectures, fixed_lists
from forgeline.scaffold.axes import blas_axis, cuda_axis
from forgeline.scaffold.cmake.installs import installed_files
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.configurations import Configuration, Definitions, Prober, blas_names, switch
from forgeline.scaffold.libraries import Library, libraries
from forgeline.scaffold.metadata import described
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, DEFAULT_CUDA, Language, Part, Project, When

_ONE_BLAS = ("mkl", "openblas", "netlib")


@dataclass(frozen=True, kw_only=True)
class Learned:
    project: Project
    findings: tuple[Finding, ...]


def learn(
    root: Path, *, cuda: Sequence[str] = (), blas: Sequence[str] = (), definitions: Definitions | None = None
) -> Learned:
    """Describe the project in `root`. Where `cuda` or `blas` is empty, the project decides that axis."""
    prober = Prober(root, definitions or {})
    cpu, gpu = prober.devices()
    versions = _versions(cuda, cpu, gpu, root)
    devices: dict[When, Configuration | None] = {
        "cpu": cpu if gpu or not versions else None,
        "cuda": gpu or cpu,
    }
    builds = {when: build for when, build in devices.items() if build and (versions or when == "cpu")}
    fullest = list(builds.values())[-1]
    blas_values, blas_parts, blas_findings = _blas(prober, fullest, blas, builds)
    project = replace(
        described(root, fullest.survey),
        languages=_languages([build.survey for build in builds.values()]),
        cuda=(CPU, *versions) if len(builds) > 1 else versions,
        blas=blas_values,
        architectures={} if VARIABLE in prober.fixed else architectures(fullest.survey, versions),
        parts=(Part(definitions=prober.fixed), *_device_parts(builds, bool(blas_parts)), *blas_parts),
    )
    findings = [
        *blas_findings,
        *([AXIS_NOT_FOUND.finding("the project does not seem to use CUDA")] if versions and not gpu else []),
        *fixed_lists(prober.survey({**fullest.definitions, VARIABLE: "all"}), versions),
        *(finding for build in builds.values() for finding in advice.on_build(build.survey)),
        *advice.on_options(prober, fullest),
        *advice.on_project(project, fullest.survey),
    ]
    return Learned(project=project, findings=merged(findings))


def _versions(
    asked: Sequence[str], cpu: Configuration | None, gpu: Configuration | None, root: Path
) -> tuple[str, ...]:
    versions = cuda_axis(asked or (DEFAULT_CUDA if gpu else ()))
    if cpu is None and (not versions or CPU in versions):
        raise InputError(
            "the project does not seem to build without CUDA",
            fix="Name only CUDA versions in --cuda, or put its CUDA parts under an option().",
            file=root / "CMakeLists.txt",
        )
    return tuple(version for version in versions if version != CPU)


def _languages(surveys: Sequence[Survey]) -> tuple[Language, ...]:
    enabled = {language for survey in surveys for language in survey.languages}
    # C is always there: several of CMake's find modules need it.
    cxx: tuple[Language, ...] = ("cxx",) if enabled & {"CXX", "CUDA"} else ()
    fortran: tuple[Language, ...] = ("fortran",) if "Fortran" in enabled else ()
    return ("c", *cxx, *fortran)


def _device_parts(builds: dict[When, Configuration], has_blas_axis: bool) -> Iterator[Part]:
    """What all builds share, and then each one's own. The writer leaves out of those what is shared."""

    def needed(survey: Survey) -> list[Library]:
        return [library for library in survey.libraries if not (has_blas_axis and library.name in _ONE_BLAS)]

    parts = [
        Part(
            when=when,
            libraries=tuple(needed(build.survey)),
            definitions=build.definitions,
            files=installed_files(build.survey.calls),
        )
        for when, build in builds.items()
    ]
    first, last = parts[0], parts[-1]
    yield Part(
        libraries=tuple(library for library in first.libraries if library in last.libraries),
        files=tuple(file for file in first.files if file in last.files),
    )
    yield from parts


def _blas(
    prober: Prober, fullest: Configuration, asked: Sequence[str], builds: dict[When, Configuration]
) -> tuple[tuple[str, ...], list[Part], list[Finding]]:
    """The BLAS axis and the parts that bring it in; none if the project has no BLAS or insists on one."""
    values = blas_axis(asked or DEFAULT_BLAS)
    parts = [Part(libraries=(libraries()["blas"],))]
    if found := prober.mkl_switch(fullest):
        name, on = found
        parts += [
            Part(when="mkl", definitions={name: switch(on)}),
            Part(when="openblas", definitions={name: switch(not on)}),
        ]
        return values, parts, []
    # Were the project to set BLA_VENDOR only as a default, the recipe's value would hold.
    surveys = (
        prober.survey({**build.definitions, "BLA_VENDOR": "All"}, has_cuda=when == "cuda")
        for when, build in builds.items()
    )
    names = {name for survey in surveys for name in blas_names(survey)}
    if "any" in names or len(names) > 1:
        return values, parts, []
    if asked and set(values) != names:
        reason = f"insists on {names.pop()}" if names else "does not seem to look for BLAS"
        return values, parts, [AXIS_NOT_FOUND.finding(f"the project {reason}")]
    return tuple(names) or values, [], []
