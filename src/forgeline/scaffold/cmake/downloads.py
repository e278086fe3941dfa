"""Replaces FetchContent, CPM and file(DOWNLOAD) by conda-forge packages or recipe sources."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from forgeline.conda.masking import mask
from forgeline.errors import ForgelineError
from forgeline.findings import Finding
from forgeline.rules.init import DOWNLOAD_REPLACED, DOWNLOADS_DURING_BUILD
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.detect.configuration import Configuration, Place
from forgeline.scaffold.detect.downloads import FILE_NAME, FOLDER, Download, pin
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.libraries import by_cmake_package
from forgeline.scaffold.project import RecipeSource, VariantPart
from forgeline.scaffold.quoting import FromVariable, quote_shell
from forgeline.scaffold.templating import render_template

_HELPER = "use_download.sh"
_REDIRECTED = re.compile(rf"file://.*?/{FOLDER}/by-url/")
_VERSION = re.compile(r"(?<![\w.])(?:v|release-)?(\d+\.\d+(?:\.\d+)?)(?=$|/|\.(?:zip|tar|tgz))")


@dataclass(frozen=True, kw_only=True)
class _Request:
    download: Download
    place: Place
    variable: str = ""
    """The CMake variable that names a folder to use in its place. Empty for file(DOWNLOAD)."""
    caller: Path
    is_patched: bool = False

    @property
    def key(self) -> str:
        return self.download.name.lower() if self.variable else self.download.url


@dataclass(frozen=True, kw_only=True)
class _Replacement:
    request: _Request
    finding: Finding
    part: VariantPart = field(default_factory=VariantPart)
    source: RecipeSource | None = None
    recipe_files: Mapping[str, str] = field(default_factory=dict)
    stand_in: str = ""
    """For a package: the recipe's folder whose CMakeLists.txt finds it."""


class Downloads:
    """Replaces each download by a conda-forge package or, if that fails, by a pinned source."""

    def __init__(self) -> None:
        self._replacements: dict[str, _Replacement] = {}
        self._accepted: set[str] = set()
        self._trace = CMakeTrace(())

    @property
    def parts(self) -> list[VariantPart]:
        return [one.part for one in self._replacements.values()]

    def add_to(self, found: Configuration, trace: CMakeTrace) -> Configuration:
        """Add the replacements of what this configuration asks for."""
        self._trace = trace
        used = self._used()
        setup = (line for one in used for line in one.part.setup)
        definitions = {name: value for one in used for name, value in one.part.definitions.items()}
        return replace(
            found,
            part=replace(
                found.part,
                setup=(*found.part.setup, *dict.fromkeys(setup)),
                definitions={**found.part.definitions, **definitions},
            ),
            sources=tuple(one.source for one in used if one.source),
            recipe_files={
                **found.recipe_files,
                **{n: t for one in used for n, t in one.recipe_files.items()},
            },
            findings=(
                *found.findings,
                *(one.finding for one in used),
                *check_downloads(trace, "externalproject_add"),
            ),
        )

    def supply(self, found: Configuration, workspace: Workspace) -> bool:
        """Choose replacements for the configuration last passed to `add_to`. Returns whether to retry."""
        packages = [one for one in self._used() if one.stand_in and one.request.key not in self._accepted]
        asked = {one.key: one for one in _requests(self._trace, workspace)}
        new = [one for key, one in asked.items() if key not in self._replacements]
        unusable = [one for one in packages if self._is_unusable(one, found)]
        lacks_toolkit = found.uses_cuda and not found.variant.has_cuda
        is_broken = found.error or any(use.kind == "linked" and use.is_missing for use in found.uses)
        if not (unusable or new or lacks_toolkit) and is_broken:
            unusable = packages[-1:]
        for one in unusable:
            source = _as_source(one.request, workspace)
            if source.source or self._is_unusable(one, found):
                self._add(source, workspace)
            else:  # the package may not be the cause, and the download cannot be pinned
                self._accepted.add(one.request.key)
        for request in () if unusable else new:
            self._add(_as_package(request, workspace) or _as_source(request, workspace), workspace)
        if not (unusable or new or is_broken):
            self._accepted.update(one.request.key for one in packages)
        return bool(unusable or new)

    def _add(self, replacement: _Replacement, workspace: Workspace) -> None:
        self._replacements[replacement.request.key] = replacement
        workspace.write_recipe_files(replacement.recipe_files)

    def _used(self) -> list[_Replacement]:
        asked = {_REDIRECTED.sub("", call.after("DOWNLOAD")) for call in self._trace.calls_to("file")}
        asked |= {name.lower() for name, _ in _populated(self._trace)}
        return [one for key, one in self._replacements.items() if key in asked]

    def _is_unusable(self, package: _Replacement, found: Configuration) -> bool:
        """Whether the package was not found, or the project reaches into the download's files."""
        users = (
            call for call in self._trace.calls if call.is_users and call.name not in ("if", "set", "message")
        )
        reaches = any(f"/recipe/{package.stand_in}/" in word for call in users for word in call.arguments)
        return reaches or f"{package.stand_in}/" in found.error


def check_downloads(trace: CMakeTrace, *commands: str) -> Iterator[Finding]:
    for call in trace.calls_to(*commands):
        if call.name == "cpmaddpackage" or re.search(
            r"://|git@|\$\{", call.after("URL") + call.after("GIT_REPOSITORY")
        ):
            name = call.after("NAME") or call.arguments[0]
            yield call.place.finding(DOWNLOADS_DURING_BUILD, f"{mask(name)} is downloaded during the build")


def _populated(trace: CMakeTrace) -> Iterator[tuple[str, Call]]:
    for call in trace.calls_to("fetchcontent_makeavailable", "fetchcontent_populate"):
        names = call.arguments if call.name == "fetchcontent_makeavailable" else call.arguments[:1]
        yield from ((name, call) for name in names)


def _requests(trace: CMakeTrace, workspace: Workspace) -> Iterator[_Request]:
    yield from _file_downloads(trace, workspace)
    yield from _fetched_content(trace, workspace)


def _file_downloads(trace: CMakeTrace, workspace: Workspace) -> Iterator[_Request]:
    for call in trace.calls_to("file"):
        if call.arguments[0] == "DOWNLOAD" and "://" in (url := _REDIRECTED.sub("", call.after("DOWNLOAD"))):
            name = f"{PurePosixPath(url).name[:40]}-{hashlib.sha256(url.encode()).hexdigest()[:6]}"
            checksum = _checksum(call, "EXPECTED")
            download = Download(name=name, url=url, checksum=checksum, unpack=False)
            if str(workspace.source) not in url:
                yield _Request(download=download, place=call.place, caller=call.file)


def _fetched_content(trace: CMakeTrace, workspace: Workspace) -> Iterator[_Request]:
    declared = {call.arguments[0].lower(): call for call in reversed(trace.calls_to("fetchcontent_declare"))}
    for name, populate in _populated(trace):
        call = (
            populate
            if populate.after("URL") or populate.after("GIT_REPOSITORY")
            else declared.get(name.lower())
        )
        if (
            call
            and (url := call.after("GIT_REPOSITORY") or call.after("URL"))
            and str(workspace.source) not in url
        ):
            download = Download(
                name=name,
                url=url,
                revision=call.after("GIT_TAG") or "HEAD" if call.after("GIT_REPOSITORY") else None,
                checksum=_checksum(call, "URL"),
            )
            is_cpm = re.match(r"(?i)(get_)?CPM", call.file.name)
            variable = f"CPM_{name}_SOURCE" if is_cpm else f"FETCHCONTENT_SOURCE_DIR_{name.upper()}"
            is_patched = bool(call.after("PATCH_COMMAND"))
            yield _Request(
                download=download,
                place=call.place,
                variable=variable,
                caller=call.file,
                is_patched=is_patched,
            )


def _checksum(call: Call, prefix: str) -> str:
    """The call's PREFIX_HASH or PREFIX_MD5, as `ALGORITHM=DIGITS`. Empty if it has neither."""
    md5 = call.after(f"{prefix}_MD5")
    return call.after(f"{prefix}_HASH") or (f"md5={md5}" if md5 else "")


def _as_package(request: _Request, workspace: Workspace) -> _Replacement | None:
    """A name that the table lacks is trusted only together with a version."""
    download = request.download
    if not (request.variable and re.fullmatch(r"[\w.+-]+", download.name)):
        return None
    version = found[1] if (found := _VERSION.search(download.revision or download.url)) else ""
    owner, repository = (
        re.findall(r"//[^/]+/([\w.-]+)/([\w.-]+?)(?:\.git|/|$)", download.url) or [("", "")]
    )[0]
    library = next(
        filter(None, map(by_cmake_package, (download.name, repository, f"{owner}_{repository}"))), None
    )
    if library:
        names = {name.lower(): name for name in library.cmake_packages}
        package = names.get(download.name.lower(), library.cmake_packages[0])
        package = "GTest" if package == "googletest" else package
    elif version and workspace.packages_named_like(download.name):
        package = download.name
    else:
        return None
    folder = f"packages/{PurePosixPath(download.folder).name}"
    text = render_template("stand_in.cmake", {"package": package, "version": version})
    return _Replacement(
        request=request,
        finding=request.place.finding(
            DOWNLOAD_REPLACED, f"{download.name} comes from conda-forge instead of being downloaded", fix=""
        ),
        part=VariantPart(definitions={request.variable: FromVariable("RECIPE_DIR", f"/{folder}")}),
        recipe_files={f"{folder}/CMakeLists.txt": text},
        stand_in=folder,
    )


def _as_source(request: _Request, workspace: Workspace) -> _Replacement:
    download, place = request.download, request.place
    label = download.name if request.variable else mask(download.url)
    try:
        source = pin(download, workspace)
    except ForgelineError as error:
        message = f"{label} is downloaded during the build, and could not be pinned: {mask(error.message)}"
        return _Replacement(request=request, finding=place.finding(DOWNLOADS_DURING_BUILD, message))
    finding = place.finding(DOWNLOAD_REPLACED, f"{label} is now a pinned source of the recipe")
    if request.is_patched:
        fix = "Add the patch to that source in the recipe."
        finding = replace(
            finding, message=f"{finding.message}, without its PATCH_COMMAND", fix=fix, severity="warning"
        )
    if request.variable:
        part = VariantPart(definitions={request.variable: FromVariable("SRC_DIR", f"/{download.folder}")})
        return _Replacement(request=request, finding=finding, part=part, source=source)
    if not request.caller.is_relative_to(workspace.source):
        message = f"{label} is downloaded during the build, by a file that only exists then"
        return _Replacement(request=request, finding=place.finding(DOWNLOADS_DURING_BUILD, message))
    words = (
        download.url,
        f"{download.folder}/{FILE_NAME}",
        str(request.caller.relative_to(workspace.source)),
    )
    setup = (f'source "${{RECIPE_DIR}}/{_HELPER}"', f"use_download {' '.join(map(quote_shell, words))}")
    return _Replacement(
        request=request,
        finding=finding,
        part=VariantPart(setup=setup),
        source=source,
        recipe_files={_HELPER: render_template(_HELPER, {})},
    )
