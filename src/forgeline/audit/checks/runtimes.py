"""Libraries of which a process must have only one: OpenMP and BLAS."""

import posixpath
import re
from collections.abc import Iterator

from forgeline.audit import libraries
from forgeline.audit.labels import BLAS_NAMES, blas_of
from forgeline.audit.providers import Dependencies, real_names
from forgeline.audit.specs import build_of, specs_on
from forgeline.audit.wording import listing, paths_of
from forgeline.binary import Binary, Package
from forgeline.findings import Finding
from forgeline.rules.packages import TWO_OPENMP_RUNTIMES, WRONG_BLAS

# A copy that was vendored for a wheel has a hash in its name.
_OPENMP = re.compile(r"lib(?:gomp|omp|iomp5|nvomp)(?:-[0-9a-f]+)?\.so[.\d]*")
_OPENMP_PACKAGES = ("libgomp", "llvm-openmp", "intel-openmp")

_BLAS_LIBRARIES = {
    "mkl": re.compile(r"libmkl_"),
    "openblas": re.compile(r"lib(?:scipy_)?openblas"),
    "blis": re.compile(r"libblis"),
}
_GENERIC_BLAS = ("libblas", "libcblas", "liblapack", "liblapacke")


def openmp(package: Package, dependencies: Dependencies) -> Iterator[Finding]:
    binaries = libraries.loadable(package)
    users = {name: group for name, group in libraries.needs(binaries).items() if _OPENMP.fullmatch(name)}
    runtimes = {name: runtime for name in users if (runtime := _runtime(name, package, dependencies))}
    if len(set(runtimes.values())) < 2:
        return
    own = {name: binary for binary in binaries for name in (binary.name, binary.linkage.soname)}
    with_both = [b for b in binaries if len({runtimes[name] for name in _loaded(b, own) & set(runtimes)}) > 1]
    lines = [
        f"{name} ({runtime}) is needed by {paths_of(users[name])}." for name, runtime in runtimes.items()
    ]
    if with_both:
        lines.append(f"Loading {with_both[0].path} brings in both.")
    yield TWO_OPENMP_RUNTIMES.finding(
        "\n".join([f"{listing(runtimes)} are different OpenMP runtimes", *lines]),
        severity="error" if with_both else "warning",
    )


def blas(package: Package, _: Dependencies) -> Iterator[Finding]:
    if not (label := blas_of(package.metadata.build)):
        return
    needed = libraries.needs(libraries.loadable(package))
    linked = {
        kind: name for name in needed for kind, pattern in _BLAS_LIBRARIES.items() if pattern.match(name)
    }
    said = f"the build string says {BLAS_NAMES[label]}"
    for kind, name in linked.items():
        if kind != label:
            message = (
                f"{said}, but it links {BLAS_NAMES[kind]}\n{name} is needed by {paths_of(needed[name])}."
            )
            yield WRONG_BLAS.finding(message, severity="warning" if label in linked else "error")
    generic = [name for name in needed if libraries.stem(name) in _GENERIC_BLAS]
    chosen = {blas_of(build_of(spec)) for spec in specs_on(package.metadata, ("blas", *_GENERIC_BLAS))}
    if generic and label not in chosen and not package.metadata.name.startswith(_GENERIC_BLAS):
        other = next(filter(None, chosen), None)
        what = f"its requirements select {BLAS_NAMES[other]}" if other else "any BLAS may be installed"
        yield WRONG_BLAS.finding(
            f"{said}, but it links the generic {generic[0]}, and {what}",
            fix=f"Depend on 'libblas * *{label}', or add that to the run constraints.",
            severity="error" if other else "warning",
        )


def _runtime(name: str, package: Package, dependencies: Dependencies) -> str | None:
    """What a name leads to: a file of the package, or the dependency that holds the file behind the links."""
    for path in libraries.by_name(package.files).get(name, ()):
        if (target := libraries.resolved(path, package.files)) in package.files:
            return target
        name = posixpath.basename(target)
    if not (provider := dependencies.provider_of(name)):
        return None
    has_file = any(
        f.link is None and _OPENMP.fullmatch(posixpath.basename(p)) for p, f in provider.files.items()
    )
    behind = (other for other in real_names(provider.about.depends) if other in _OPENMP_PACKAGES)
    owner = provider.about.name if has_file else next(behind, None)
    return owner and f"from {owner}"


def _loaded(binary: Binary, own: dict[str, Binary]) -> set[str]:
    """The names that loading a binary asks for, through the package's own libraries."""
    names: set[str] = set()
    waiting = [binary]
    while waiting:
        new = set(waiting.pop().linkage.needed) - names
        names |= new
        waiting += [own[name] for name in new if name in own]
    return names
