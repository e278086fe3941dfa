"""Check that a process loads only one OpenMP runtime."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.providers import Dependencies, Provider, non_virtual_names
from forgeline.binary import Binary, Package
from forgeline.findings import Finding
from forgeline.rules.audit import TWO_OPENMP_RUNTIMES
from forgeline.util.text import join_words

# A copy that was vendored for a wheel has a hash in its name.
_RUNTIME = re.compile(r"lib(?:gomp|omp|iomp5|nvomp)(?:md)?(?:-[0-9a-f]+)?\.(?:so[.\d]*|dll)")
_ABORT_ON_SECOND_COPY = ("libomp", "libiomp5")
_RUNTIME_PACKAGES = ("libgomp", "llvm-openmp", "intel-openmp")


def within_package(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    binaries = libraries.loadable_binaries(package)
    users = libraries.needed_libraries(binaries)
    runtimes = _runtimes(users, package, dependencies)
    if len(set(runtimes.values())) < 2:
        return
    lines = [f"{join_words(runtimes)} are different OpenMP runtimes"]
    lines += [f"{paths_of(users[name])}: {name}, from {origin}." for name, origin in runtimes.items()]
    own = {name: binary for binary in binaries for name in (binary.name, binary.linkage.soname)}
    conflicting = {name for name in runtimes if name.startswith(_ABORT_ON_SECOND_COPY)}
    aborting = [b for b in binaries if len({runtimes[name] for name in _loaded(b, own) & conflicting}) > 1]
    if aborting:
        lines.append(f"Both are loaded by {paths_of(aborting)}, which then aborts.")
    yield TWO_OPENMP_RUNTIMES.finding("\n".join(lines), severity="error" if aborting else "warning")


def between_packages(context: AuditContext) -> Iterator[Finding]:
    """If neither package depends on the other, only the one in the minority is reported."""
    package, dependencies = context.package, context.dependencies
    own = set(_runtimes(package.needed, package, dependencies).values())
    if len(own) != 1:
        return
    theirs = {
        provider.about.name: origins
        for provider in dependencies.all
        if (origins := set(_runtimes(provider.needed, package, dependencies).values()))
    }
    differing = [name for name, origins in theirs.items() if origins != own]
    required = {provider.about.name for provider in dependencies.required}
    if required.intersection(differing) or 2 * len(differing) > len(theirs):
        others = sorted({origin for name in differing for origin in theirs[name]} - own)
        yield TWO_OPENMP_RUNTIMES.finding(
            f"it is installed with {join_words(differing)}, and their OpenMP runtimes differ\n"
            f"Its own comes from {join_words(own)}, the other from {join_words(others)}."
        )


def _runtimes(names: Iterable[str], package: Package, dependencies: Dependencies) -> dict[str, str]:
    """The OpenMP runtimes among these libraries, each with where it comes from."""
    origins = {name: _origin(name, package, dependencies) for name in filter(_RUNTIME.fullmatch, names)}
    return {name: origin for name, origin in origins.items() if origin}


def _origin(name: str, package: Package, dependencies: Dependencies) -> str | None:
    """Where a library comes from, after links: a file of the package, or a dependency's name."""
    for path in libraries.by_name(package.files).get(name, ()):
        if (target := libraries.resolve_links(path, package.files)) in package.files:
            return target
        name = posixpath.basename(target)
    provider = next((provider for provider in dependencies.all if name in provider.paths), None)
    if provider is None:
        return None
    if _holds_a_runtime(provider):
        return provider.about.name
    return next(
        (other for other in non_virtual_names(provider.about.depends) if other in _RUNTIME_PACKAGES), None
    )


def _holds_a_runtime(provider: Provider) -> bool:
    """Whether it has the runtime itself; `_openmp_mutex` has only a link to one."""
    files = (path for path, file in provider.files.items() if file.link is None)
    return any(_RUNTIME.fullmatch(posixpath.basename(path)) for path in files)


def _loaded(binary: Binary, own: dict[str, Binary]) -> set[str]:
    """The libraries that a binary needs, directly or through the package's own libraries."""
    names: set[str] = set()
    waiting = [binary]
    while waiting:
        new = set(waiting.pop().linkage.needed) - names
        names |= new
        waiting += [own[name] for name in new if name in own]
    return names
