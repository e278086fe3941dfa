"""Translate all the projects of one configuration to CMake targets and build steps."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from forgeline.cuda import Toolkit
from forgeline.scaffold.libraries import Library
from forgeline.vsimport.cmake_model import BuildMode, CMakePlan, CMakeTarget, CopyStep, TreePath
from forgeline.vsimport.msbuild import VsItem, VsProject, VsWorkspace
from forgeline.vsimport.outcomes import OutcomeLog
from forgeline.vsimport.sources.includes import IncludeScanner
from forgeline.vsimport.translate import source_repairs
from forgeline.vsimport.translate.build_steps import translate_steps
from forgeline.vsimport.translate.configurations import CandidateConfiguration, ProjectBuild
from forgeline.vsimport.translate.context import TranslationContext
from forgeline.vsimport.translate.link_settings import LinkCollector
from forgeline.vsimport.translate.targets import TARGET_KINDS, select_source_files, translate_target

# CMake's own targets, ours, and the libraries that we link by a plain name.
_RESERVED = (
    "all clean help install test package edit_cache rebuild_cache generated_sources m dl debug optimized"
)


@dataclass(frozen=True, kw_only=True)
class SolutionTranslator:
    workspace: VsWorkspace
    log: OutcomeLog
    package: str
    toolkits: tuple[Toolkit, ...]
    added: tuple[Library, ...]
    excluded: frozenset[str]
    names: Mapping[Path, str]
    """The name of each project's CMake target."""
    scanner: IncludeScanner = field(default_factory=IncludeScanner)

    def translate(self, mode: BuildMode, candidate: CandidateConfiguration) -> CMakePlan:
        generated: dict[str, Path] = {}
        contexts = {build: self._make_context(build, mode, generated) for build in candidate.builds}
        steps = {build: translate_steps(context) for build, context in contexts.items()}
        generating = {step.outputs: step for found in steps.values() for step in found.generating}.values()
        generated |= {str(output).lower(): output for step in generating for output in step.outputs}
        copied = {step.destination: step.source for step in generating if isinstance(step, CopyStep)}

        files = {
            build: found for build, context in contexts.items() if (found := self._files_to_compile(context))
        }
        siblings = {build.project.path: build for build in files if build.library_stems}
        targets, vendors = [], set[str]()
        for build, found in files.items():
            links = LinkCollector(contexts[build], build, siblings)
            links.read(self.workspace)
            target, scan = translate_target(links, found, self.names, self.scanner, copied)
            targets.append(replace(target, installed={**target.installed, **steps[build].installed}))
            vendors |= source_repairs.blas_vendors(scan)
        return CMakePlan(
            configuration=candidate.name,
            steps=tuple(generating),
            targets=tuple(_reconcile_targets(targets)),
            blas_headers=frozenset(vendors),
        )

    def _make_context(
        self, build: ProjectBuild, mode: BuildMode, generated: Mapping[str, Path]
    ) -> TranslationContext:
        return TranslationContext(
            configuration=build.configuration,
            mode=mode,
            log=self.log,
            package=self.package,
            toolkits=self.toolkits,
            excluded=self.excluded,
            generated=generated,
            libraries={library: None for library in self.added if mode.cuda or library.axis != "cuda"},
        )

    def _files_to_compile(self, context: TranslationContext) -> list[tuple[VsItem, TreePath]]:
        """The files that a project compiles. Empty if it gets no target."""
        configuration = context.configuration
        setting = self.log.track(configuration.properties["ConfigurationType"])
        setting = replace(setting, location=setting.location or configuration.location)
        kind = TARGET_KINDS.get(configuration.kind.lower())
        files = select_source_files(context) if kind else []
        if files:
            setting.mark_translated("an executable" if kind == "executable" else f"a {kind} library")
        elif configuration.kind.lower() in ("utility", "none"):
            setting.mark_translated("no target; only its build steps count")
        else:
            setting.mark_needs_person("the project compiles nothing that CMake could, so it has no target")
        return files


def target_names(projects: Iterable[VsProject]) -> dict[Path, str]:
    names: dict[Path, str] = {}
    for project in projects:
        if project.path not in names:
            plain = unicodedata.normalize("NFKD", project.name).encode("ascii", "ignore").decode()
            name = re.sub(r"[^\w.+-]+", "_", plain).strip("-.") or "project"
            taken = {*_RESERVED.split(), *names.values()}
            names[project.path] = _make_unique(name, taken)
    return names


def _make_unique(name: str, taken: set[str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(other for other in numbered if other not in taken)


def _reconcile_targets(targets: list[CMakeTarget]) -> Iterable[CMakeTarget]:
    """Adjust device linking and clashing output names, which depend on all the targets."""
    linked = {name for target in targets for name in target.links}
    binaries: set[str] = set()
    for target in targets:
        if target.name in linked:  # Its dependent does the device link; a second would duplicate symbols.
            kept = {
                key: value for key, value in target.properties.items() if key != "CUDA_RESOLVE_DEVICE_SYMBOLS"
            }
            target = replace(target, properties=kept)
        if relocatable := _relocatable_archives(target, targets):
            archs = {arch for other in (target, *relocatable) for arch in other.archs}
            target = replace(target, archs=tuple(sorted(archs)), links_device_code=True)
        if target.binary in binaries:  # On Windows they were in different folders.
            target = replace(target, output_name=f"{target.output_name}-{target.name}")
        binaries.add(target.binary)
        yield target


def _relocatable_archives(target: CMakeTarget, targets: list[CMakeTarget]) -> list[CMakeTarget]:
    """The static libraries with relocatable device code that end up in a target, however indirectly."""
    archives = {other.name: other for other in targets if other.kind == "static"}
    reached = [target]
    for user in reached:
        reached += [archives.pop(name) for name in user.links if name in archives]
    return [other for other in reached[1:] if "CUDA_SEPARABLE_COMPILATION" in other.properties]
