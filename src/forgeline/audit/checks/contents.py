"""Check a package's other files: who else owns their paths, and where their paths and links lead."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from forgeline.audit import libraries
from forgeline.audit.context import AuditContext
from forgeline.audit.prefix import Destination, Prefix, noarch_path
from forgeline.audit.providers import Provider, dependency_levels
from forgeline.audit.samples import is_sample
from forgeline.binary import Metadata, Package, PackageFile
from forgeline.findings import Finding
from forgeline.rules.audit import BUILD_PATH, CLOBBERED_FILE, DANGLING_LINK
from forgeline.util.text import join_words, plural

# Indexes that every package of a kind writes, and that nothing depends on.
_SHARED_INDEXES = ("share/info/dir", "lib/charset.alias", "/perllocal.pod", ".pyc")

_BUILDER_FOLDER = re.compile(
    r"/(conda-bld|croot|feedstock_root|build_artifacts|_?build_env|rattler-build_[^/]*)(/|$)"
    r"|/(_h_env|host_env)_placehold|/bld/([^/]+/)?work(/|$)"
)
_PERSONAL_FOLDER = re.compile(
    r"/(home|Users)/(?!linuxbrew/|(user(name)?|me|you|foo)/)[^/]+/.|/(root|__w|builds)/."
)
_SYSTEM_FILE = re.compile(r"/usr/local/cuda[\d.-]*/.*|(/usr)?/lib(64)?/.*\.(so[\d.]*|a)|.*/sysroot/.*")
# These state what to link. Other files, such as CMake's find modules, only list places to look in.
_STATES_LIBRARIES = re.compile(r"\.(pc|la|prl)$|(targets|exports?)(-\w+)?\.cmake$", re.IGNORECASE)


def clobbered_file(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    own = package.metadata.listed or package.files
    for other in dependencies.all if package.installed else dependencies.required:
        if other.about.name == package.metadata.name:
            continue
        theirs = (isinstance(other.about, Metadata) and other.about.listed) or other.files
        # An installed noarch package lists its files where they are.
        is_noarch = not package.installed and "noarch" in (package.metadata.subdir, other.about.subdir)
        paths = _conflicts(*(map(_as_noarch, (own, theirs)) if is_noarch else (own, theirs)))
        if paths and (not package.installed or _reports_for_both(context, other)):
            yield CLOBBERED_FILE.finding(
                f"{other.about.name} {other.about.version} has other content at "
                f"{plural(len(paths), 'path')} of this package: {join_words(paths)}"
            )


def build_path(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    found = {
        path: stale
        for path, file in package.files.items()
        if file.absolute_paths and not is_sample(path) and "sysroot" not in libraries.folders_of(path)
        if (stale := next((p for p in file.absolute_paths if _is_build_path(package, path, p)), None))
    }
    if found:
        first, *others = sorted(found, key=lambda path: not _STATES_LIBRARIES.search(path))
        lines = [f"{first} names a path on the build machine: {_shorten(found[first])}"]
        yield BUILD_PATH.finding("\n".join(lines + [f"Also: {join_words(others)}."] * bool(others)))


def dangling_link(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    links = [path for path, file in package.files.items() if file.link and not is_sample(path)]
    if not links:
        return
    prefix = context.environment.loading.prefix
    if dependencies.optional and not package.installed:
        prefix = Prefix([*prefix.providers, *dependencies.optional])
    ends = {path: prefix.follow(path) for path in links}
    broken = {path: end for path, end in ends.items() if _is_broken(package, path, end)}
    if not broken:
        return
    described = join_words(f"{path} -> {_shorten(package.files[path].link or '')}" for path in broken)
    script = f"bin/.{package.metadata.name}-post-link.sh"
    doubt = (
        "Not all of the dependencies were read, and one of them may have the target."
        if dependencies.unread
        else f"{script} may create the target."
        if script in package.files
        else ""
    )
    if doubt and all(end.kind == "missing" for end in broken.values()):
        yield DANGLING_LINK.finding(f"links lead out of the package: {described}\n{doubt}", severity="note")
    else:
        yield DANGLING_LINK.finding(f"links lead nowhere: {described}")


def _as_noarch(files: Mapping[str, PackageFile]) -> Mapping[str, PackageFile]:
    return {noarch_path(path): file for path, file in files.items()}


def _conflicts(own: Mapping[str, PackageFile], theirs: Mapping[str, PackageFile]) -> list[str]:
    if own.keys().isdisjoint(theirs.keys()):
        return []
    shared = [path for path in own if path in theirs and not path.endswith(_SHARED_INDEXES)]
    # Where two packages share nothing in a folder but __init__.py, it is that of a namespace package.
    crowded = {posixpath.dirname(path) for path in shared if posixpath.basename(path) != "__init__.py"}
    return sorted(p for p in shared if posixpath.dirname(p) in crowded and _differ(own[p], theirs[p]))


def _differ(one: PackageFile, other: PackageFile) -> bool:
    if one.link is not None and other.link is not None:  # the builders disagree on what a link's hash is
        return bool(one.link and other.link) and one.link != other.link
    if one.sha256 and other.sha256:
        return one.sha256 != other.sha256
    return bool(one.sha256 or other.sha256) or one.size != other.size


def _reports_for_both(context: AuditContext, other: Provider) -> bool:
    """Of two installed packages, the one that depends on the other reports; or else the later by name."""
    metadata, dependencies = context.package.metadata, context.dependencies
    known = {about.name: about for about in (metadata, *(provider.about for provider in dependencies.all))}
    needs_other = any(provider is other for provider in dependencies.required)
    is_needed = any(metadata in level for level in dependency_levels(other.about.depends, known))
    return needs_other if needs_other != is_needed else metadata.name > other.about.name


def _placeholder(package: Package, path: str) -> str:
    """The prefix that an installer rewrites in this file, or has written."""
    return package.metadata.listed_file(path).placeholder or ""


def _is_build_path(package: Package, file: str, path: str) -> bool:
    if (placeholder := _placeholder(package, file)) and path.startswith(placeholder):
        return False
    if _BUILDER_FOLDER.search(path):
        # An old package lists its placeholders elsewhere, and has no hashes either.
        is_old = not package.installed and not package.metadata.listed_file(file).sha256
        return not (is_old and "_placehold" in path)
    if _STATES_LIBRARIES.search(file) and _SYSTEM_FILE.fullmatch(path):
        return True
    # An environment may have been installed through a link, under another name in the user's own home.
    return not package.installed and _PERSONAL_FOLDER.match(path) is not None


def _is_broken(package: Package, link: str, end: Destination) -> bool:
    if end.kind == "absolute":  # a link into the system, such as to the driver or /dev/null, is deliberate
        return bool(_BUILDER_FOLDER.search(end.path) or _PERSONAL_FOLDER.match(end.path))
    if end.kind == "missing" and package.installed:  # a script may have made it, or it is an empty folder
        return not posixpath.exists(posixpath.join(_placeholder(package, link), link))
    return end.kind in ("missing", "loop", "outside")


def _shorten(path: str) -> str:
    return re.sub(r"(_placehold){2,}\w*", "_placehold...", path)
