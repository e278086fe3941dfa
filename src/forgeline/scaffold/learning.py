"""From a CMake project to its description: which builds it has, and what each needs and installs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.errors import InputError
from forgeline.findings import Finding, merged
from forgeline.scaffold import advice
from forgeline.scaffold.architectures import VARIABLE, architectures, fixed_lists
from forgeline.scaffold.axes import cuda_axis
from forgeline.scaffold.blas import PARTICULAR, blas_choice, turn_blas_on
from forgeline.scaffold.cmake.installs import installed_files
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.configurations import Configuration, Definitions, Prober
from forgeline.scaffold.feedstock import RecipeFormat
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.metadata import described
from forgeline.scaffold.project import CPU, DEFAULT_CUDA, Language, Part, Project, When
from forgeline.scaffold.shared_libraries import prefer_shared
from forgeline.util.files import shown


@dataclass(frozen=True, kw_only=True)
class Learned:
    project: Project
    findings: tuple[Finding, ...]


def learn(
    root: Path,
    *,
    cuda: Sequence[str] = (),
    blas: Sequence[str] = (),
    definitions: Definitions | None = None,
    recipe_format: RecipeFormat = "recipe.yaml",
) -> Learned:
    """Describe the project in `root`. Where `cuda` or `blas` is empty, the project decides that axis."""
    prober = Prober(root, definitions or {})
    if blas:
        turn_blas_on(prober)
    prefer_shared(prober)
    versions, builds = _builds(prober, cuda, root)
    fullest = list(builds.values())[-1]
    choice = blas_choice(prober, builds, blas)
    project = replace(
        described(root, fullest.survey),
        languages=_languages([build.survey for build in builds.values()]),
        cuda=(CPU, *versions) if len(builds) > 1 else versions,
        blas=choice.values,
        architectures={} if VARIABLE in prober.fixed else architectures(fullest.survey, versions),
        parts=(Part(definitions=prober.fixed), *_device_parts(builds, bool(choice.parts)), *choice.parts),
    )
    findings = [
        *choice.findings,
        *fixed_lists(prober.survey({**fullest.definitions, VARIABLE: "all"}), versions),
        *(finding for build in builds.values() for finding in advice.on_build(build.survey)),
        *advice.on_definitions(definitions or {}, fullest.survey),
        *advice.on_options(prober, fullest),
        *advice.on_project(project, fullest.survey, recipe_format),
    ]
    return Learned(project=project, findings=merged(findings))


def _builds(
    prober: Prober, asked: Sequence[str], root: Path
) -> tuple[tuple[str, ...], dict[When, Configuration]]:
    """The CUDA versions to build for, and how the project is configured without and with CUDA."""
    cpu, gpu = prober.devices()
    axis = cuda_axis(asked or (DEFAULT_CUDA if gpu else ()))
    versions = tuple(version for version in axis if version != CPU)
    if cpu and gpu and versions:
        return versions, {"cpu": cpu, "cuda": gpu}
    if cpu and versions:
        return versions, {"cuda": cpu}  # CUDA was asked for, though none was seen in the project
    if cpu:
        return (), {"cpu": cpu}
    if gpu and versions and CPU not in axis:
        return versions, {"cuda": gpu}
    raise InputError(
        "the project does not seem to build without CUDA",
        fix="Name only CUDA versions in --cuda, or put its CUDA parts under an option().",
        file=shown(root / "CMakeLists.txt"),
    )


def _languages(surveys: Sequence[Survey]) -> tuple[Language, ...]:
    enabled = {language for survey in surveys for language in survey.languages}
    # C is always there: several of CMake's find modules need it.
    cxx: tuple[Language, ...] = ("cxx",) if enabled & {"CXX", "CUDA"} else ()
    fortran: tuple[Language, ...] = ("fortran",) if "Fortran" in enabled else ()
    return ("c", *cxx, *fortran)


def _device_parts(builds: dict[When, Configuration], has_blas_axis: bool) -> Iterator[Part]:
    """What all builds share, and then each one's own. The writer leaves out of those what is shared."""

    def needed(survey: Survey) -> list[Library]:
        return [library for library in survey.libraries if not (has_blas_axis and library.name in PARTICULAR)]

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
