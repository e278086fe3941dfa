"""Audit a variant's packages, or take the findings from their build records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from forgeline import __version__
from forgeline.audit import audit
from forgeline.build.record import BuildRecord
from forgeline.feedstock import Variant
from forgeline.findings import Finding, merge_findings
from forgeline.rules.audit import UNCHECKED_LIBRARIES
from forgeline.settings import Settings
from forgeline.util import files


def audited(
    records: Mapping[Path, BuildRecord], variant: Variant, settings: Settings
) -> dict[Path, BuildRecord]:
    """The records with the findings of an audit. The packages must be in an indexed channel."""
    targets = [gpu.name for gpu in settings.target_gpus]
    due = [package for package, record in records.items() if not is_audited(record, settings)]
    results = (
        audit(
            due,
            channels=variant.channels,
            target_gpus=settings.target_gpus,
            deep=True,
            part_of_matrix=True,
        )
        if due
        else ()
    )
    return dict(records) | {
        package: replace(
            records[package],
            audited_with=targets,
            findings=[replace(f, file=package.name) for f in one.findings],
        )
        for package, one in zip(due, results, strict=True)
    }


def findings_in(records: Sequence[BuildRecord], variant: Variant, settings: Settings) -> tuple[Finding, ...]:
    """The records' findings, without those that forgeline.toml ignores."""
    recipe = files.display_path(variant.recipe.file)
    found = (finding for record in records for finding in (*record.build_findings, *record.findings))
    return settings.apply(
        merge_findings(replace(f, file=f.file or recipe, variants=(variant.id,)) for f in found)
    )


def is_audited(record: BuildRecord, settings: Settings) -> bool:
    """An audit that had to skip the dependencies, as when the network was down, is done again."""
    targets = [gpu.name for gpu in settings.target_gpus]
    is_whole = not any(f.rule == UNCHECKED_LIBRARIES.name and f.fix for f in record.findings)
    return is_whole and record.audited_with == targets and record.forgeline == __version__
