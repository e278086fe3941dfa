"""Apply run_exports: the requirements that a package inherits from its build and host dependencies."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.model.outputs import Output, Requirements
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name

Exporters = tuple[PackageRecord, ...]


def exporters(records: Iterable[PackageRecord], specs: Iterable[str]) -> Exporters:
    """The packages whose run_exports apply: those that the recipe names, not their dependencies."""
    names = set(map(spec_name, specs))
    return tuple(record for record in records if record.name in names)


class RunExports:
    """The run_exports of published packages, read by range request, and of unbuilt ones."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._known: dict[PackageRecord, Mapping[str, Iterable[str]]] = {}

    def read(self, records: Iterable[PackageRecord]) -> None:
        published = [record for record in records if record.file_name and record not in self._known]
        for record, exports in downloads.read_info_files(
            published, "run_exports.json", worker=self._solver.worker
        ).items():
            self._known[record] = {"weak": exports} if isinstance(exports, list) else exports

    def declare(self, record: PackageRecord, requirements: Requirements) -> None:
        self._known[record] = requirements.run_exports

    def of(self, records: Exporters, kinds: Iterable[str], wanted: Requirements) -> tuple[str, ...]:
        """The run_exports of these packages, except those that the recipe ignores."""
        silenced = set(map(spec_name, wanted.ignore_run_exports_from))
        ignored = set(map(spec_name, wanted.ignore_run_exports))
        tables = [self._known.get(record, {}) for record in records if record.name not in silenced]
        specs = (spec for kind in kinds for table in tables for spec in table.get(kind, ()))
        return tuple(dict.fromkeys(spec for spec in specs if spec_name(spec) not in ignored))

    def applied(self, output: Output, *, build: Exporters, host: Exporters) -> PackageRecord:
        """The output's record with these exports added, as its index.json will have them."""
        wanted, record = output.requirements, output.record
        if output.noarch:
            return replace(record, depends=record.depends + self.of(host, ["noarch"], wanted))
        depends = self.of(build, ["strong"], wanted) + self.of(host, ["strong", "weak"], wanted)
        constrains = self.of(build, ["strong_constrains"], wanted)
        constrains += self.of(host, ["strong_constrains", "weak_constrains"], wanted)
        return replace(
            record,
            depends=tuple(dict.fromkeys(record.depends + depends)),
            constrains=tuple(dict.fromkeys(record.constrains + constrains)),
        )
