"""Check that the linked BLAS is the one that the build string names."""

import re
from collections.abc import Iterator

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.conda.match_specs import build_of
from forgeline.findings import Finding
from forgeline.model.flavors import BLAS_NAMES, GENERIC_BLAS, blas_of
from forgeline.model.specs import specs_on
from forgeline.rules.audit import WRONG_BLAS

_BLAS_LIBRARIES = {
    "mkl": re.compile(r"(?:lib)?mkl_"),
    "openblas": re.compile(r"(?:lib)?(?:scipy_)?openblas"),
    "blis": re.compile(r"libblis"),
}


def wrong_blas(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    if not (label := blas_of(package.metadata.build)):
        return
    needed = libraries.needed_libraries(libraries.loadable_binaries(package))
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
    generic = [name for name in needed if libraries.stem(name) in GENERIC_BLAS]
    chosen = {blas_of(build_of(spec)) for spec in specs_on(package.metadata, ("blas", *GENERIC_BLAS))}
    if generic and label not in chosen and not package.metadata.name.startswith(GENERIC_BLAS):
        other = next(filter(None, chosen), None)
        what = f"its requirements select {BLAS_NAMES[other]}" if other else "any BLAS may be installed"
        yield WRONG_BLAS.finding(
            f"{said}, but it links the generic {generic[0]}, and {what}",
            fix=f"Depend on 'libblas * *{label}', or add that to the run constraints.",
            severity="error" if other else "warning",
        )
