"""What `diff` compares: a folder, a recipe file, or either of them at a git revision."""

import os
import shutil
import tempfile
from pathlib import Path

from forgeline.check.comparison import Difference, compare
from forgeline.engines import process
from forgeline.errors import ForgelineError, InputError, UnavailableError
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
    tree = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{tree}}")
    if tree.status:
        fix = "Name a folder, a recipe file, a revision such as HEAD~1, or REVISION:PATH."
        raise InputError(f"{side} is neither a path nor a revision of the git repository here", fix=fix)
    if not colon or path.startswith("."):
        path = _git("rev-parse", "--show-prefix").stdout.rstrip("\n") + path
    with tempfile.TemporaryDirectory(prefix="forgeline-") as name:
        copy = _checked_out(tree.stdout.strip(), Path(name).resolve())
        try:
            return load_matrix(copy / path.lstrip("/"), options).variants
        except ForgelineError as error:
            error.message = error.message.replace(f"{copy}/", f"{revision}:")
            error.file = error.file and error.file.replace(f"{copy}/", f"{revision}:").replace(
                str(copy), revision
            )
            raise


def _checked_out(tree: str, folder: Path) -> Path:
    """The whole tree, since links and Jinja may reach out of the recipe. The user's index is left alone."""
    index, top = (
        {"GIT_INDEX_FILE": str(folder / "index")},
        _git("rev-parse", "--show-toplevel").stdout.rstrip("\n"),
    )
    for arguments in (("read-tree", tree), ("checkout-index", "--all", f"--prefix={folder}/tree/")):
        if (done := _git("-C", top, "-c", "core.sparseCheckout=false", *arguments, **index)).status:
            raise UnavailableError(f"git cannot check {tree} out: {done.stderr.strip()}")
    return folder / "tree"


def _git(*arguments: str, **variables: str) -> process.Completed:
    if not shutil.which("git"):
        raise UnavailableError("git is needed to compare revisions, and is not on PATH")
    return process.run(["git", *arguments], env=os.environ | {"GIT_LFS_SKIP_SMUDGE": "1"} | variables)
