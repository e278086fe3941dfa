"""Report conda-smithy's lints and hints."""

from collections.abc import Iterator

from forgeline.builders import smithy
from forgeline.check.context import CheckContext
from forgeline.findings import Finding
from forgeline.rules.check import SMITHY_HINT, SMITHY_LINT
from forgeline.util import files


def smithy_lint(context: CheckContext) -> Iterator[Finding]:
    feedstock = context.matrix.feedstock
    for recipe in feedstock.recipes if context.with_smithy else ():
        result = smithy.lint(recipe.file, recipe.variant_files, feedstock.root)
        for rule, messages in ((SMITHY_LINT, result.lints), (SMITHY_HINT, result.hints)):
            yield from (
                rule.finding(message.strip(), file=files.display_path(recipe.file)) for message in messages
            )
