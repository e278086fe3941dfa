"""`forgeline audit`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import channel_option
from forgeline.cli._output import count_severities, reporting
from forgeline.findings import Finding, merge_findings
from forgeline.report import Case, Cell, Report, Table
from forgeline.util.text import plural

if TYPE_CHECKING:
    from forgeline.audit import GpuSupport, PackageAudit
    from forgeline.binary import Binary
    from forgeline.cuda import Gpu

_VERDICTS = {"native": Cell("native", "good"), "jit": Cell("JIT", "warn"), "none": Cell("cannot run", "bad")}
_BEST_KNOWN = ("K80", "P100", "V100", "T4", "A100", "RTX 30", "L4", "H100", "B200", "RTX 50")
_ARM = "linux-aarch64"
_BEST_KNOWN_ON_ARM = ("Jetson Xavier", "Jetson Orin", "H100", "B200", "Jetson Thor", "DGX Spark")
_BINARIES_SHOWN = 12


@click.command("audit")
@click.argument("paths", nargs=-1, required=True, type=click.Path(), metavar="PATH|SPEC...")
@channel_option("Where SPECs and run dependencies come from; repeatable.  [default: conda-forge]")
@click.option(
    "--target-gpu",
    "targets",
    multiple=True,
    metavar="GPUS",
    help="GPUs that it must run on, such as 7.0,9.0 or V100.  [default: from forgeline.toml]",
)
@click.option(
    "--deep", is_flag=True, help="Download the dependencies that are not on this disk, to read their symbols."
)
@click.option("--against", metavar="CHANNEL", help="Also compare with the release before, in this channel.")
@click.option("--offline", is_flag=True, help="Use only what is cached, and say what went unchecked.")
@reporting
def command(
    paths: Sequence[str],
    channels: Sequence[str],
    targets: Sequence[str],
    deep: bool,
    against: str | None,
    offline: bool,
) -> Report:
    """Check packages' binaries, and show which GPUs can run them.

    A PATH is a .conda or .tar.bz2 package, a channel, an installed environment or a single library.
    A SPEC, such as "faiss 1.9 *cuda*", names published builds. Nothing is executed, and no CUDA toolkit
    is needed.
    """
    from forgeline import settings
    from forgeline.audit import PackageResult, audit
    from forgeline.cuda import find_gpus
    from forgeline.model.solutions import DEFAULT_CHANNELS

    chosen = settings.load(Path.cwd())
    gpus = find_gpus(targets) or chosen.target_gpus
    results = audit(
        paths,
        channels=channels or DEFAULT_CHANNELS,
        target_gpus=gpus,
        offline=offline,
        deep=deep,
        against=against,
    )
    findings = merge_findings(chosen.apply(finding for result in results for finding in result.findings))
    in_detail = len(results) == 1 and (results[0].gpus or not results[0].package.metadata.name)
    packages = plural(len(results), "package")
    return Report(
        title=f"Audit of {results[0].package.label if len(results) == 1 else packages}",
        data={"packages": [asdict(PackageResult.of(result)) for result in results]},
        sections=list(_one(results[0], gpus) if in_detail else _several(results, gpus, findings)),
        findings=findings,
        cases=[Case(name=result.package.path) for result in results],
        notes_per_rule=3 if any(result.package.installed for result in results) else None,
        summary=f"{packages} audited: {_tally(findings).text}.",
    )


def _one(result: "PackageAudit", targets: Sequence["Gpu"]) -> Iterator[Table]:
    from forgeline.util.text import join_words

    package = result.package
    if not package.metadata.name and (needed := [n for b in package.binaries for n in b.linkage.needed]):
        yield Table(columns=("Needed libraries",), rows=[(name,) for name in needed])
    if not result.gpus:
        return
    holders = [binary for binary in package.binaries if binary.images]
    rows = [(binary.path, *_code([binary])) for binary in holders[:_BINARIES_SHOWN]]
    if rest := holders[_BINARIES_SHOWN:]:
        rows.append((f"{len(rest)} more", *_code(rest)))
    yield Table(title="GPU code", columns=("Binary", "Machine code", "PTX"), rows=rows)
    yield Table(
        title="GPUs",
        columns=("GPU", "Capability", "Runs", "Because of"),
        rows=[
            (
                gpu.name,
                str(gpu.capability),
                _runs(support),
                Cell(join_words([*support.limited_by, *(part.path for part in support.failing)]), "dim"),
            )
            for gpu, support in result.gpus.items()
            if gpu.is_usual_on(result.package.metadata.subdir) or gpu in targets
        ],
    )


def _several(
    results: Sequence["PackageAudit"], targets: Sequence["Gpu"], findings: Sequence[Finding]
) -> Iterator[Table]:
    columns = ("Package", "Version", "Build", "CUDA", "BLAS", "Machine code", "PTX", "Findings")
    yield Table(title="Builds", columns=columns, rows=[_build_row(result, findings) for result in results])
    if with_code := [result for result in results if result.gpus]:
        subdirs = {result.package.metadata.subdir for result in with_code}
        shown = [*_BEST_KNOWN * bool(subdirs - {_ARM}), *_BEST_KNOWN_ON_ARM * (_ARM in subdirs)]
        gpus = [gpu for gpu in with_code[0].gpus if gpu.name in shown or gpu in targets]
        yield Table(
            title="GPUs",
            columns=("Build", *(f"{gpu.name}\n{gpu.capability}" for gpu in gpus)),
            rows=[(r.package.label, *(_runs(r.gpus[gpu]) for gpu in gpus)) for r in with_code],
        )


def _runs(support: "GpuSupport") -> Cell:
    cell = _VERDICTS[support.verdict]
    return Cell(f"{cell.text}, in part", "warn") if support.failing else cell


def _build_row(result: "PackageAudit", findings: Sequence[Finding]) -> tuple[str | Cell, ...]:
    from forgeline.audit import toolkit_of
    from forgeline.model.flavors import blas_of

    package, metadata = result.package, result.package.metadata
    toolkit = toolkit_of(package)
    return (
        metadata.name or package.label,
        metadata.version,
        metadata.build,
        str(toolkit.version) if toolkit else "",
        blas_of(metadata.build) or "",
        *(_code(package.binaries) if result.gpus else ("", "")),
        _tally([finding for finding in findings if finding.file == package.path]),
    )


def _code(binaries: Sequence["Binary"]) -> tuple[str, str]:
    """Machine code and PTX, such as `70 80 90a` and `80`."""
    archs = sorted({arch for binary in binaries for arch in binary.archs})
    sass, ptx = (" ".join(a.label for a in archs if a.kind == kind) or "none" for kind in ("sass", "ptx"))
    return sass, ptx


def _tally(findings: Sequence[Finding]) -> Cell:
    text, severities = count_severities(findings), {finding.severity for finding in findings}
    if severities - {"note"}:
        return Cell(text, "bad" if "error" in severities else "warn")
    return Cell(text, "dim") if findings else Cell("clean", "good")
