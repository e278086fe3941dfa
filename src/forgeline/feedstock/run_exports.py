"""Apply run_exports: the requirements that a package inherits from its build and host dependencies."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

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
        """If some cannot be read, this raises `UnreadablePackagesError` and keeps the others."""
        published = [record for record in records if record.file_name and record not in self._known]
        try:
            found = downloads.read_info_files(published, "run_exports.json", worker=self._solver.worker)
        except downloads.UnreadablePackagesError as error:
            self._add(error.found)
            raise
        self._add(found)

    def _add(self, found: Mapping[PackageRecord, Any]) -> None:
        for record, exports in found.items():
            self._known[record] = {"weak": exports} if isinstance(exports, list) else exports

    def declare(self, record: PackageRecord, requirements: Requirements) -> None:
        self._known[record] = requirements.run_exports

    def of(self, records: Exporters, kinds: Iterable[str], wanted: Requirements) -> tuple[str, ...]:
        """The run_exports of these packages, except those that the recipe ignores."""
        ignored_from = set(map(spec_name, wanted.ignore_run_exports_from))
        ignored = set(map(spec_name, wanted.ignore_run_exports))
        tables = [self._known.get(record, {}) for record in records if record.name not in ignored_from]
        specs = (spec for kind in kinds for table in tables for spec in table.get(kind, ()))
        return tuple(dict.fromkeys(spec for spec in specs if spec_name(spec) not in ignored))

    def depends(
        self, wanted: Requirements, *, build: Exporters, host: Exporters, noarch: bool
    ) -> tuple[str, ...]:
        """The run requirements that these build and host packages add."""
        if noarch:
            return self.of(host, ["noarch"], wanted)
        return self.of(build, ["strong"], wanted) + self.of(host, ["strong", "weak"], wanted)

    def applied(
        self, output: Output, *, build: Exporters, host: Exporters, inherited: Iterable[str] = ()
    ) -> PackageRecord:
        """The output's record with these exports added, as its index.json will have them."""
        wanted, record = output.requirements, output.record
        depends = self.depends(wanted, build=build, host=host, noarch=bool(output.noarch))
        constrains: tuple[str, ...] = ()
        if not output.noarch:
            constrains = self.of(build, ["strong_constrains"], wanted)
            constrains += self.of(host, ["strong_constrains", "weak_constrains"], wanted)
        return replace(
            record,
            depends=tuple(dict.fromkeys((*record.depends, *inherited, *depends))),
            constrains=tuple(dict.fromkeys(record.constrains + constrains)),
        )
