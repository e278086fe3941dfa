"""Load the two sides of a diff: folders, recipe files, or either of them at a git revision."""

import os
import re
from contextlib import suppress
from pathlib import Path

from forgeline.diff.compare import Difference, compare
from forgeline.errors import ForgelineError, InputError
from forgeline.feedstock import MatrixOptions, Selection, Variant, load_matrix
from forgeline.util import files, git


def diff(
    before: Path | str,
    after: Path | str,
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
) -> Difference:
    """Compare two matrices.

    Each side is a path or, as a string, a git revision of the working directory or `REVISION:PATH`.
    """
    old, new = _variants(before, options), _variants(after, options)
    difference = compare(old, new)
    if selection is None or selection == Selection():
        return difference
    return difference.restricted_to(set(selection.among(variant.id for variant in (*old, *new))))


def _variants(side: Path | str, options: MatrixOptions | None) -> tuple[Variant, ...]:
    if isinstance(side, Path) or os.path.lexists(side):
        return load_matrix(side, options=options).variants
    revision, colon, path = side.partition(":")
    top, commit = _commit(side, revision)
    start = top if colon and not path.startswith(("./", "../")) else Path.cwd().resolve()
    # The whole tree, since links and Jinja may reach out of the recipe's folder.
    with git.checked_out(top, commit) as tree:
        try:
            return load_matrix(tree / start.relative_to(top) / path.lstrip("/"), options=options).variants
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
