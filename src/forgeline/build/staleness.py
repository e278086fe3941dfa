"""Find the stale packages in CI results, by comparing them with the newest matrix that a result records."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from forgeline.build.channel import package_name
from forgeline.build.fingerprints import source_digest
from forgeline.build.matrix_file import MatrixState, read_matrix_file
from forgeline.build.package_info import interface_digest
from forgeline.build.record import BuildRecord
from forgeline.platforms import DEFAULT_PLATFORM


def current_matrices(
    channels: Sequence[Path], records: Mapping[Path, BuildRecord], unreadable: Collection[Path]
) -> dict[str, "CurrentMatrix"]:
    """The current matrix of each platform."""
    states = [state for channel in channels for state in read_matrix_file(channel)]
    platform_of = {package: record.platform or package.parent.name for package, record in records.items()}
    platforms = sorted({*platform_of.values(), *(state.platform for state in states)} - {"noarch"})
    # The first release did not record which platform a noarch package was built for.
    usual = DEFAULT_PLATFORM if DEFAULT_PLATFORM in platforms or not platforms else platforms[0]
    platform_of |= {package: usual for package, name in platform_of.items() if name == "noarch"}
    return {
        platform: CurrentMatrix(
            (state for state in states if state.platform == platform),
            {package: record for package, record in records.items() if platform_of[package] == platform},
            unreadable,
        )
        for platform in platforms or [usual]
    }


class CurrentMatrix:
    """One platform's newest variants, and the packages that no longer match them."""

    def __init__(
        self, states: Iterable[MatrixState], records: Mapping[Path, BuildRecord], unreadable: Collection[Path]
    ) -> None:
        self._states: list[MatrixState] = []
        self._names: set[tuple[str, str]] = set()
        for state in sorted(states, key=lambda s: -s.time):
            self._names.update(
                (subdir, name) for name in state.names for subdir in (state.platform, "noarch")
            )
            if not any(map(state.is_same_matrix, self._states)):
                self._states.append(state)
        # Where only the packages were kept, their records are all that there is to go by.
        matrices = [record.matrix for package, record in records.items() if not self._knows(package)]
        self.variants: dict[str, set[str]] = {}
        """The outputs of each variant, as NAME-VERSION-BUILD."""
        for matrix in (*(state.variants for state in self._states), *matrices):
            for id_, outputs in matrix.items():
                self.variants.setdefault(id_, set()).update(outputs)
        self._outputs = set[str]().union(*self.variants.values())
        self.stale: dict[Path, str] = {}
        """Why each package that must not be merged is out of date."""
        for package, record in records.items():
            if why := self._difference(package, record):
                self.stale[package] = why
        while late := self._built_against_others(
            {p: r for p, r in records.items() if p not in self.stale and p not in unreadable}
        ):
            self.stale |= late

    def _knows(self, package: Path) -> bool:
        return (package.parent.name, package_name(package)) in self._names

    def _difference(self, package: Path, record: BuildRecord) -> str:
        if record.output not in self._outputs:
            return "is no longer in the matrix"
        states = (state for state in self._states if package.parent.name in (state.platform, "noarch"))
        digests = {state.sources[record.output] for state in states if record.output in state.sources}
        # The records of the first release list a build's files in another way.
        is_comparable = digests and record.audited_with is not None
        return (
            "was built from other sources"
            if is_comparable and source_digest(record.inputs) not in digests
            else ""
        )

    def _built_against_others(self, current: Mapping[Path, BuildRecord]) -> dict[Path, str]:
        by_output: dict[str, list[Path]] = {}
        for package, record in current.items():
            by_output.setdefault(record.output, []).append(package)
        stale = {}
        for package, record in current.items():
            for stem, digest in record.inputs.built_against.items():
                if stem in by_output and all(
                    current[other].inputs.digest != digest for other in by_output[stem]
                ):
                    stale[package] = f"was built against another {stem}"
            for kind, _, stem, digest in record.inputs.parsed_dependencies():
                others = by_output.get(stem, []) if kind == "host" and digest else []
                if others and not any(digest in (current[o].sha256, interface_digest(o)) for o in others):
                    stale[package] = f"was built against other headers of {stem}"
        return stale
