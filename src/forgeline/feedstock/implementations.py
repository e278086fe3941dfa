"""Check that a solved environment has the BLAS and the MPI that its variant is named after."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from forgeline.feedstock.matrix import Variant
from forgeline.findings import Finding
from forgeline.model.flavors import BLAS_NAMES, GENERIC_BLAS, MPI_PACKAGES, NO_MPI, blas_of, mpi_of
from forgeline.model.outputs import Output
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name
from forgeline.rules.audit import WRONG_BLAS
from forgeline.rules.check import WRONG_MPI
from forgeline.util.text import join_words

_BLAS_PACKAGES = {"mkl": "mkl", "openblas": "libopenblas", "blis": "blis"}


@dataclass(frozen=True, kw_only=True)
class Implementations:
    """The BLAS and MPI that a variant's id or build strings name."""

    blas: str | None = None
    mpi: str | None = None
    links_generic_blas: bool = False

    @classmethod
    def named_by(cls, variant: Variant, outputs: Sequence[Output]) -> Self:
        """The variant's id counts for the outputs that use its keys; else their build strings do."""
        values = " ".join(o.config[key] for o in outputs for key in variant.axes if key in o.config)
        builds = " ".join(output.build for output in outputs)
        host = {spec_name(spec) for output in outputs for spec in output.requirements.host}
        return cls(
            blas=blas_of(builds) or blas_of(values),
            mpi=mpi_of(builds) or mpi_of(values),
            links_generic_blas=not host.isdisjoint((*GENERIC_BLAS, "blas-devel", "blas")),
        )

    def mismatches(self, records: Collection[PackageRecord], where: str) -> Iterator[Finding]:
        """Warnings without a position. `where` names the environment."""
        by_name = {record.name: record for record in records}
        if self.blas and (other := self._other_blas(self.blas, by_name)):
            yield WRONG_BLAS.finding(
                f"the variant's name says {BLAS_NAMES[self.blas]}, and {where} gets {BLAS_NAMES[other]}"
                + _brought_by(_BLAS_PACKAGES[other], records),
                fix=f"Add `libblas * *{self.blas}` to the requirements.",
                severity="warning",
            )
        present = [name for name in dict.fromkeys(MPI_PACKAGES.values()) if name in by_name]
        if self.mpi and present and MPI_PACKAGES.get(self.mpi) not in present:
            build = "nompi_*" if self.mpi == NO_MPI else f"mpi_{self.mpi}_*"
            yield WRONG_MPI.finding(
                f"the variant's name says {self.mpi}, and {where} gets {present[0]}"
                + _brought_by(present[0], records),
                fix=f"Ask for the matching build of what needs MPI, as in `hdf5 * {build}`.",
            )

    def _other_blas(self, named: str, records: Mapping[str, PackageRecord]) -> str | None:
        """A package that links its BLAS by name does not mind which one NumPy, say, gets beside it."""
        generic = blas_of(records["libblas"].build) if "libblas" in records else None
        present = [name for name, package in _BLAS_PACKAGES.items() if package in records]
        if named in present:
            return generic if self.links_generic_blas and generic != named else None
        return generic or next(iter(present), None)


def _brought_by(name: str, records: Collection[PackageRecord]) -> str:
    users = sorted(r.name for r in records if r.file_name and name in map(spec_name, r.depends))
    return f"\nIt comes in with {join_words(users)}." if users else ""
