"""The tables and the JSON of a comparison, which `diff` prints, and `matrix` and `check` for a migration."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from forgeline.diff import Review
from forgeline.feedstock.compare import Change
from forgeline.feedstock.labels import fold, label
from forgeline.report import Cell, Paragraph, Report, Table
from forgeline.util.text import join_words, plural

_Row = Sequence[str | Cell]


def as_json(review: Review) -> dict[str, object]:
    lists = ("changes", "recipe_changes", "files", "gpus", "machines")
    return {
        "gained": [variant.id for variant in review.gained],
        "lost": [variant.id for variant in review.lost],
        "renamed": [{"before": old.id, "after": new.id} for old, new in review.kept if old.id != new.id],
        **{name: [asdict(change) for change in getattr(review, name)] for name in lists},
        "not_compared": review.not_compared,
    }


def with_preview(report: Report, review: Review, **more: object) -> Report:
    """Add what a migration changes to the report on the migrated feedstock."""
    return replace(
        report,
        data={**report.data, "migration": {**as_json(review), **more}},
        sections=[*report.sections, *sections(review)],
        summary=f"The migration: {counts(review)}\n{report.summary}",
    )


def sections(review: Review) -> list[Table | Paragraph]:
    tables = (
        Table(columns=("", "Variant", "Packages"), rows=list(_variants(review))),
        _changes(review, [*review.changes, *review.recipe_changes]),
        Table(title="GPUs", columns=("Variants", "Change", "GPUs"), rows=list(_gpus(review))),
        _machines(review),
    )
    diffs = (
        Paragraph(title=f"{file.path} ({file.status})", text=file.diff or "(empty)", language="diff")
        for file in review.files
    )
    return [*(table for table in tables if table.rows), *diffs]


def counts(review: Review) -> str:
    if review.is_empty:
        return f"No difference in {plural(len(review.kept), 'variant')}"
    changes = plural(len(review.changes) + len(review.recipe_changes) + len(review.files), "change")
    gained = plural(len(review.gained), "variant")
    return f"{gained} gained, {len(review.lost)} lost, {len(review.kept)} kept with {changes}"


def _variants(review: Review) -> Iterator[_Row]:
    marked = [
        (Cell("lost", "bad"), review.lost, review.old_variants),
        (Cell("gained", "good"), review.gained, review.new_variants),
    ]
    for mark, variants, among in marked:
        by_packages: dict[str, list[str]] = {}
        for variant in variants:
            by_packages.setdefault(join_words(o.name for o in variant.outputs), []).append(variant.id)
        for packages, ids in by_packages.items():
            yield mark, fold(ids, among), packages
    if renamed := [f"{label(old)} -> {label(new)}" for old, new in review.kept if old.id != new.id]:
        yield Cell("renamed", "dim"), join_words(renamed, limit=2), ""


def _changes(review: Review, changes: Sequence[Change]) -> Table:
    """One row for all the packages that change alike."""
    rows: dict[tuple[str, str | None, str | None, str], list[str]] = {}
    kept = [new for _, new in review.kept]
    for change in changes:
        makers = [v for v in kept if any(o.name == change.package for o in v.parts)] or kept
        is_all = set(change.variants) >= {variant.id for variant in makers} and len(makers) > 1
        section = change.section if change in review.changes else f"{change.section} {change.name}".strip()
        key = (
            section,
            change.before,
            change.after,
            "all" if is_all else fold(change.variants, review.new_variants),
        )
        rows.setdefault(key, []).append(change.package)
    return Table(
        columns=("Package", "Section", "Before", "After", "Variants"),
        rows=[
            [
                join_words(filter(None, packages)),
                section,
                Cell(was or "-", "bad"),
                Cell(now or "-", "good"),
                where,
            ]
            for (section, was, now, where), packages in rows.items()
        ],
    )


def _gpus(review: Review) -> Iterator[_Row]:
    for change in review.gpus:
        subject = fold(change.variants, review.new_variants)
        subject += f", against {change.compared_with}" if change.compared_with else ""
        kinds = {
            Cell("lost", "bad"): change.lost,
            Cell("now by JIT", "warn"): change.now_jit,
            Cell("gained", "good"): change.gained,
            Cell("now native", "good"): change.now_native,
        }
        caveat = "; by the toolkit alone, as no script names architectures" * change.is_assumed
        for mark, gpus in (pair for pair in kinds.items() if pair[1]):
            yield subject, mark, ", ".join(gpus) + caveat
            subject = caveat = ""


def _machines(review: Review) -> Table:
    rows: dict[tuple[str, str, str, str], list[str]] = {}
    for change in review.machines:
        key = ", ".join(change.machines), change.platform, change.before, change.after
        rows.setdefault(key, []).append(change.package)
    return Table(
        title="Machines that would get another build",
        columns=("Machines", "Platform", "Package", "Before", "After"),
        rows=[
            [machines, platform, join_words(packages), was, now]
            for (machines, platform, was, now), packages in rows.items()
        ],
    )
