"""The file in which `build` records the current matrix, from which `ci merge` sees what is stale."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from forgeline.build.fingerprints import source_digest
from forgeline.build.plan import BuildPlan
from forgeline.build.record import Inputs, digest_of, read_versioned_json
from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.file_lock import file_lock

FILE_NAME = "forgeline-matrix.json"
VERSION = 1


@dataclass(frozen=True, kw_only=True)
class MatrixState:
    """One feedstock's matrix for one platform, at the time of the last `build` into a channel."""

    checkout: str
    """A hash of the feedstock's path."""
    platform: str
    time: float
    names: Sequence[str]
    """Every package name that it has had."""
    variants: Mapping[str, Sequence[str]]
    """The outputs of each, as NAME-VERSION-BUILD."""
    sources: Mapping[str, str]
    """The `source_digest` of each output, where it is known."""

    def is_same_matrix(self, other: "MatrixState") -> bool:
        is_same_feedstock = self.checkout == other.checkout or not {*self.names}.isdisjoint(other.names)
        return self.platform == other.platform and is_same_feedstock


def write_matrix_file(plan: BuildPlan) -> None:
    variants = plan.order.variants
    inputs: dict[str, Inputs] = {}
    for variant in variants:
        with suppress(OSError):  # that fails the variant, if it is selected
            inputs |= {output.stem: plan.fingerprints.inputs(variant, output) for output in variant.outputs}
    state = MatrixState(
        checkout=digest_of(str(plan.matrix.feedstock.root))[:16],
        platform=plan.matrix.options.platform,
        time=time.time(),
        names=sorted({output.name for variant in variants for output in variant.outputs}),
        variants=plan.order.outputs,
        sources={stem: source_digest(one) for stem, one in inputs.items() if not one.unpinned},
    )
    with file_lock(plan.channel.path / ".forgeline" / "matrix.lock"):
        earlier: list[MatrixState] = []
        with suppress(InputError):
            earlier = read_matrix_file(plan.channel.path)
        names = {name for one in (state, *earlier) if one.is_same_matrix(state) for name in one.names}
        states = [asdict(one) for one in earlier if not one.is_same_matrix(state)]
        document = {"version": VERSION, "matrices": [*states, asdict(state) | {"names": sorted(names)}]}
        files.write_text(plan.channel.path / FILE_NAME, json.dumps(document, indent=1) + "\n")


def read_matrix_file(channel: Path) -> list[MatrixState]:
    """Empty for a folder that has none."""
    if not (path := channel / FILE_NAME).exists():
        return []
    try:
        return [MatrixState(**one) for one in read_versioned_json(path, VERSION)["matrices"]]
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        fix = "Run `forgeline build` into that folder again."
        raise InputError(f"is damaged: {error!r}", file=files.display_path(path), fix=fix) from error
