"""What `diff` compares: a folder, a recipe file, or either of them at a git revision."""

import os
import re
from contextlib import suppress
from pathlib import Path

from forgeline import files
from forgeline.check.comparison import Difference, compare
from forgeline.engines import git
from forgeline.errors import ForgelineError, InputError
from forgeline.feedstock import MatrixOptions, Selection, Variant, load_matrix


def diff(
    before: str, after: str, options: MatrixOptions | None = None, selection: Selection | None = None
) -> Difference:
    """Each side is a path, a revision of the working directory, or `REVISION:PATH` as git writes it."""
    sides = [_variants(side, options or MatrixOptions()) for side in (before, after)]
    difference = compare(*sides)
    if selection is None or selection == Selection():
        return difference
    chosen = {variant.id for variant in selection.among([*sides[0], *sides[1]])}
    return difference.restricted_to(chosen)


def _variants(side: str, options: MatrixOptions) -> tuple[Variant, ...]:
    if os.path.lexists(side):
        return load_matrix(side, options).variants
    revision, colon, path = side.partition(":")
    top, commit = _commit(side, revision)
    start = top if colon and not path.startswith(("./", "../")) else Path.cwd().resolve()
    # The whole tree, since links and Jinja may reach out of the recipe's folder.
    with git.checked_out(top, commit) as tree:
        try:
            return load_matrix(tree / start.relative_to(top) / path.lstrip("/"), options).variants
        except ForgelineError as error:
            in_tree = re.compile(rf"{re.escape(str(tree))}/?")
            error.message = in_tree.sub(lambda _: f"{revision}:", error.message)
            error.file = error.file and in_tree.sub(lambda _: f"{revision}:", error.file)
            raise


def _commit(side: str, revision: str) -> tuple[Path, str]:
    if top := files.repository_root(Path.cwd()):
        with suppress(InputError):
            return top, git.commit_of(top, revision)
    fix = "Name a folder, a recipe file, a revision such as HEAD~1, or REVISION:PATH."
    raise InputError(f"{side} is neither a path nor a revision of a git repository here", fix=fix)
