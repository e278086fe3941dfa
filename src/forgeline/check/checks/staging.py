"""Check for what rattler-build loses of a staging output: its variant keys, and its run_exports."""

import re
from collections.abc import Iterator, Sequence

from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.feedstock import Output
from forgeline.findings import Finding
from forgeline.rules.check import STAGING_EXPORTS_LOST, STAGING_KEY_LOST


def lost_in_script(context: CheckContext) -> Iterator[Finding]:
    """An inline script is rendered when it is run, with the keys of the inheriting package."""
    for package in context.selected_outputs:
        if staging := package.output.staging:
            found = (re.findall(r"(?s)\$\{\{(.*?)\}\}", script.text) for script in staging.scripts)
            words = {word for texts in found for text in texts for word in re.findall(r"\w+", text)}
            if keys := [key for key in package.output.lost_keys if key in words]:
                yield _finding([package], keys, "its script would be rendered with nothing in their place")


def exports_lost(context: CheckContext) -> Iterator[Finding]:
    for variant in context.variants:
        first: dict[str, Output] = {}
        for output in variant.outputs:
            if not (staging := output.staging):
                continue
            heir, listed = first.setdefault(staging.name, output), staging.requirements
            if (
                heir.noarch
                and not output.noarch
                and output.inherits_run_exports
                and listed.build + listed.host
            ):
                finding = STAGING_EXPORTS_LOST.finding(
                    f"{output.name} gets only the noarch run_exports of the staging output {staging.name}, "
                    f"since the noarch package {heir.name} inherits from it first"
                )
                yield context.output(variant, output).find("inherit").attach(finding, variant)


def collision(colliding: Sequence[VariantOutput], keys: Sequence[str]) -> Finding:
    """The finding for builds that have one file name because these keys are lost."""
    return _finding(colliding, keys, f"builds that differ in them are all named {colliding[0].output.stem}")


def _finding(packages: Sequence[VariantOutput], keys: Sequence[str], effect: str) -> Finding:
    output, listed = packages[0].output, ", ".join(keys)
    finding = STAGING_KEY_LOST.finding(
        f"this rattler-build loses the keys that only the staging output {output.parts[0].name} uses: "
        f"{listed}\n{effect}",
        fix=(
            f"Add `variant: {{use_keys: [{listed}]}}` under `build:` of {output.name}, or name rattler-build "
            "0.64 or newer in FORGELINE_RATTLER_BUILD."
        ),
    )
    return packages[0].find("inherit").attach(finding, *(package.variant for package in packages))
