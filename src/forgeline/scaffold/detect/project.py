"""Builds a `FeedstockSpec` from a CMake project: which builds it has, and what each needs and installs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.errors import InputError
from forgeline.findings import Finding, merge_findings
from forgeline.scaffold.axes import cuda_axis
from forgeline.scaffold.cmake.installs import installed_files
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.cmake.variables import is_known
from forgeline.scaffold.detect import checks
from forgeline.scaffold.detect.blas import BLAS_IMPLEMENTATIONS, detect_blas, enable_blas
from forgeline.scaffold.detect.cpu_flags import check_cpu_flags
from forgeline.scaffold.detect.gpu_architectures import (
    ARCHITECTURES_VARIABLE,
    check_hardcoded_architectures,
    detect_architectures,
)
from forgeline.scaffold.detect.options import (
    CMakeConfiguration,
    Definitions,
    OptionProber,
    prefer_shared_libraries,
)
from forgeline.scaffold.feedstock import RecipeFormat
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.licenses import find_license_file, identify_license
from forgeline.scaffold.project import (
    CPU,
    DEFAULT_CUDA,
    FeedstockSpec,
    Language,
    VariantPart,
    When,
    is_version,
    to_package_name,
)
from forgeline.util.files import display_path


@dataclass(frozen=True, kw_only=True)
class DetectedProject:
    project: FeedstockSpec
    findings: tuple[Finding, ...]


def detect_project(
    root: Path,
    *,
    cuda: Sequence[str] = (),
    blas: Sequence[str] = (),
    definitions: Definitions | None = None,
    recipe_format: RecipeFormat = "recipe.yaml",
) -> DetectedProject:
    """Describe the CMake project in `root`. If `cuda` or `blas` is empty, detect that axis."""
    prober = OptionProber(root, definitions or {})
    if blas:
        enable_blas(prober)
    prefer_shared_libraries(prober)
    versions, builds = _select_builds(prober, cuda, root)
    main_build = list(builds.values())[-1]  # the CUDA build, if there is one
    blas_choice = detect_blas(prober, builds, blas)
    user_sets_architectures = ARCHITECTURES_VARIABLE in prober.common_definitions
    project = replace(
        _read_metadata(root, main_build.trace),
        languages=_languages([build.trace for build in builds.values()]),
        cuda=(CPU, *versions) if len(builds) > 1 else versions,
        blas=blas_choice.values,
        architectures={} if user_sets_architectures else detect_architectures(main_build.trace, versions),
        parts=(
            VariantPart(definitions=prober.common_definitions),
            *_device_parts(builds, bool(blas_choice.parts)),
            *blas_choice.parts,
        ),
    )
    findings = [
        *blas_choice.findings,
        *check_hardcoded_architectures(
            prober.trace({**main_build.definitions, ARCHITECTURES_VARIABLE: "all"}), versions
        ),
        *(finding for build in builds.values() for finding in checks.check_dependencies(build.trace)),
        *(finding for build in builds.values() for finding in check_cpu_flags(prober, build)),
        *checks.check_definitions(definitions or {}, main_build.trace),
        *checks.check_optional_features(prober, main_build),
        *checks.check_project(project, main_build.trace, recipe_format),
    ]
    return DetectedProject(project=project, findings=merge_findings(findings))


def _read_metadata(root: Path, trace: CMakeTrace) -> FeedstockSpec:
    """Return a project with only its name, version, description, home page and licence filled in."""
    call = next(iter(trace.calls_to("project")), None)
    if call is None:
        raise InputError(
            "has no project() call",
            fix="Name the folder of the top CMakeLists.txt.",
            file=display_path(root / "CMakeLists.txt"),
        )
    name, version, summary, homepage = (
        text if text and is_known(text) else ""
        for text in (call.arguments[0], *map(call.after, ("VERSION", "DESCRIPTION", "HOMEPAGE_URL")))
    )
    license_path = find_license_file(root)
    return FeedstockSpec(
        name=to_package_name(name or root.name),
        version=version if is_version(version) else FeedstockSpec.version,
        summary=summary,
        homepage=homepage,
        license=identify_license(license_path) if license_path else "",
        license_file=license_path.name if license_path else "",
    )


def _select_builds(
    prober: OptionProber, requested: Sequence[str], root: Path
) -> tuple[tuple[str, ...], dict[When, CMakeConfiguration]]:
    """Return the CUDA versions to build for, and the project's configurations without and with CUDA."""
    cpu, gpu = prober.find_cpu_and_cuda_builds()
    axis = cuda_axis(requested or (DEFAULT_CUDA if gpu else ()))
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
        file=display_path(root / "CMakeLists.txt"),
    )


def _languages(traces: Sequence[CMakeTrace]) -> tuple[Language, ...]:
    enabled = {language for trace in traces for language in trace.languages}
    # Always include C: several of CMake's find modules need it.
    cxx: tuple[Language, ...] = ("cxx",) if enabled & {"CXX", "CUDA"} else ()
    fortran: tuple[Language, ...] = ("fortran",) if "Fortran" in enabled else ()
    return ("c", *cxx, *fortran)


def _device_parts(builds: dict[When, CMakeConfiguration], has_blas_axis: bool) -> Iterator[VariantPart]:
    """Yield the part that all builds share, then each build's own. `feedstock_files` removes the repeats."""

    def needed(trace: CMakeTrace) -> list[Library]:
        return [
            library
            for library in trace.libraries
            if not (has_blas_axis and library.name in BLAS_IMPLEMENTATIONS)
        ]

    parts = [
        VariantPart(
            when=when,
            libraries=tuple(needed(build.trace)),
            definitions=build.definitions,
            files=installed_files(build.trace.calls),
        )
        for when, build in builds.items()
    ]
    first, last = parts[0], parts[-1]
    yield VariantPart(
        libraries=tuple(library for library in first.libraries if library in last.libraries),
        files=tuple(file for file in first.files if file in last.files),
    )
    yield from parts
