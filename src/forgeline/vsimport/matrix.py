"""From Visual Studio's configurations to CPU and CUDA variants and CMake's build types."""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

from forgeline.errors import InputError
from forgeline.scaffold.libraries import Library
from forgeline.util.files import shown
from forgeline.vsimport import outside
from forgeline.vsimport.builds import Build, Candidate, candidate, configurations_of
from forgeline.vsimport.commands import compiled
from forgeline.vsimport.ledger import Ledger, Subject
from forgeline.vsimport.model import BuildType, Slot
from forgeline.vsimport.msbuild import Configuration, Workspace

_CPU_NAME = re.compile(r"cpu|no[ _-]?(gpu|cuda)", re.IGNORECASE)
_TYPE_WORDS = re.compile(r"release|debug|no[ _-]?opt|cpu[ _-]?(only)?|no[ _-]?(gpu|cuda)|gpu|cuda|[ _-]|\|.*")


class _Evidence(IntEnum):
    """The signs that a configuration is a CUDA build, weakest first."""

    NONE = 0
    IMPORTS_PROPS = 1
    NAMES_LIBRARY = 2
    RUNS_NVCC = 3


def choose(
    workspace: Workspace, ledger: Ledger, *, preferred: Sequence[str], cuda: bool
) -> dict[Slot, Candidate]:
    """The configuration for each slot. `preferred` settles rivalries; `cuda` allows CUDA builds."""
    candidates = _usable(workspace, ledger, preferred)
    evidence = {found.name: _cuda_evidence(found) for found in candidates}
    # CPU configurations often import CUDA's props too, so that counts only where none shows more.
    is_clear = any(level >= _Evidence.NAMES_LIBRARY for level in evidence.values())
    enough = _Evidence.NAMES_LIBRARY if is_clear else _Evidence.IMPORTS_PROPS
    chosen: dict[Slot, Candidate] = {}
    for found in sorted(candidates, key=lambda found: _rank(found, preferred)):
        slot = Slot(cuda=evidence[found.name] >= enough, build_type=_build_type(found))
        if slot.cuda and not cuda:
            _subject(found, ledger).dropped("CUDA builds were not asked for")
        elif slot in chosen:
            rival, own = chosen[slot].name, found.name.partition("|")[0]
            _subject(found, ledger).dropped(
                f"{rival} is the same kind of build; --configuration {own} takes this one"
            )
        else:
            chosen[slot] = found
    if not chosen:
        raise _nothing_to_build(workspace, ledger, has_cuda_builds=bool(candidates))
    return _completed(chosen, ledger)


def _nothing_to_build(workspace: Workspace, ledger: Ledger, *, has_cuda_builds: bool) -> InputError:
    if has_cuda_builds:
        message, fix = "has no configuration without CUDA", "Leave out --cuda none and --without cuda."
    else:
        reasons = "; ".join(dict.fromkeys(f"{entry.value}: {entry.detail}" for entry in ledger.entries))
        message = f"has no configuration that builds anything for Linux ({reasons})"
        fix = "Add a desktop configuration that builds a C++ project, or import a single project."
    return InputError(message, fix=fix, file=shown(workspace.path))


def _completed(chosen: dict[Slot, Candidate], ledger: Ledger) -> dict[Slot, Candidate]:
    """Every build type for every variant; Release stands in for one that a variant lacks."""
    packaged = {slot.cuda: found for slot, found in chosen.items() if slot.build_type == "Release"}
    packaged = packaged or {slot.cuda: found for slot, found in chosen.items()}
    for slot, found in chosen.items():
        if slot.cuda in packaged:
            use = "packaged" if packaged[slot.cuda] is found else f"with -DCMAKE_BUILD_TYPE={slot.build_type}"
            _subject(found, ledger).translated(f"the {'CUDA' if slot.cuda else 'CPU'} build, {use}")
        else:
            _subject(found, ledger).dropped("it has no Release counterpart to package")
    types: list[BuildType] = ["Release", *sorted({slot.build_type for slot in chosen} - {"Release"})]
    slots = (Slot(cuda=cuda, build_type=build_type) for build_type in types for cuda in sorted(packaged))
    return {slot: chosen.get(slot, packaged[slot.cuda]) for slot in slots}


def _usable(workspace: Workspace, ledger: Ledger, preferred: Sequence[str]) -> list[Candidate]:
    declared = configurations_of(workspace)
    names = {name.partition("|")[0] for name in declared}
    for name in preferred:
        if name.partition("|")[0].lower() not in map(str.lower, names):
            fix = f"Choose from {', '.join(sorted(names))}."
            raise InputError(f"has no configuration {name}", fix=fix, file=shown(workspace.path))
    platforms = [name.partition("|")[2].lower() for name in declared]
    platform = next((name for name in ("x64", "win32", "x86") if name in platforms), platforms[0])
    usable = []
    for name, place in declared.items():
        subject = ledger.at(place, "ProjectConfiguration", name)
        if name.partition("|")[2].lower() != platform:
            subject.dropped(f"the {platform} configurations are imported")
            continue
        found = candidate(workspace, name, place)
        reasons = {build: _reason_to_skip(build) for build in found.builds}
        for build, reason in reasons.items():
            if reason:
                ledger.at(
                    build.configuration.place, "ProjectConfiguration", build.configuration.name
                ).dropped(reason)
        if builds := [build for build, reason in reasons.items() if not reason]:
            usable.append(replace(found, builds=builds))
        else:
            subject.dropped(next(filter(None, reasons.values()), "it builds no project"))
    return usable


def _reason_to_skip(build: Build) -> str | None:
    configuration = build.configuration
    if configuration.properties.is_true("AppContainerApplication") or "uwp" in configuration.name.lower():
        return "Windows only: it builds a Store (UWP) app"
    cuda_settings = [item.metadata for item in compiled(configuration)]
    if any(own.is_true("Emulation") or "-deviceemu" in own["Command"].text for own in cuda_settings):
        return "nvcc no longer has device emulation"
    if any(r.kind == "inactive" and r.name.lower() == "target build" for r in configuration.remarks):
        return "the project switches its own Build target off"
    return None


def _cuda_evidence(found: Candidate) -> _Evidence:
    """A name such as Release_CpuOnly outweighs all signs but the strongest."""
    level = max(_cuda_evidence_of(build.configuration) for build in found.builds)
    return _Evidence.NONE if level < _Evidence.RUNS_NVCC and _CPU_NAME.search(found.name) else level


def _cuda_evidence_of(configuration: Configuration) -> _Evidence:
    if any(not item.is_a("ClCompile") for item in compiled(configuration)):
        return _Evidence.RUNS_NVCC
    level = _Evidence.NONE
    for value, recognise in (
        (configuration.linker["AdditionalDependencies"], outside.by_file),
        (configuration.tool("ClCompile")["AdditionalIncludeDirectories"], _by_outside_folder),
    ):
        for entry in value.entries:
            if (library := recognise(entry)) and library.axis == "cuda":
                is_written = value.origin(entry).place is not None
                level = max(level, _Evidence.NAMES_LIBRARY if is_written else _Evidence.IMPORTS_PROPS)
    return level


def _by_outside_folder(text: str) -> Library | None:
    return outside.by_folder(text) if re.match(r'"?(<|[A-Za-z]:)', text) else None


def _build_type(found: Candidate) -> BuildType:
    name = found.name.lower()
    is_debug = all(build.configuration.properties.is_true("UseDebugLibraries") for build in found.builds)
    if "debug" in name or (is_debug and "release" not in name):
        return "Debug"
    return "ReleaseNoOpt" if re.search(r"no[ _-]?opt", name) else "Release"


def _rank(found: Candidate, preferred: Sequence[str]) -> tuple[bool, bool, int, int]:
    """What was asked for, then its relatives (DebugLIB of ReleaseLIB), then DLLs, then short names."""
    name, asked = found.name.lower().partition("|")[0], [name.lower().partition("|")[0] for name in preferred]
    static = sum(build.configuration.kind.lower() == "staticlibrary" for build in found.builds)
    is_relative = _TYPE_WORDS.sub("", name) in (_TYPE_WORDS.sub("", other) for other in asked or [""])
    return name not in asked, not is_relative, static, len(name)


def _subject(found: Candidate, ledger: Ledger) -> Subject:
    return ledger.at(found.place, "ProjectConfiguration", found.name)
