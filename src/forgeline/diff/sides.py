"""Open one side of a diff: a folder, a recipe file, or either of them at a git revision."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from forgeline.errors import ForgelineError, InputError
from forgeline.util import files, git


@dataclass(frozen=True, kw_only=True)
class Side:
    path: Path
    tree: Path | None = None
    """The temporary checkout of `revision`."""
    revision: str = ""

    def shown(self, text: str) -> str:
        """With REVISION:PATH for each path in the checkout."""
        return (
            re.sub(rf"{re.escape(str(self.tree))}/?", lambda _: f"{self.revision}:", text)
            if self.tree
            else text
        )


@contextmanager
def opened(given: Path | str) -> Iterator[Side]:
    if isinstance(given, Path) or os.path.lexists(given):
        yield Side(path=Path(given))
        return
    revision, colon, path = given.partition(":")
    top, commit = _commit(given, revision)
    start = top if colon and not path.startswith(("./", "../")) else Path.cwd().resolve()
    # The whole tree, since links and Jinja may reach out of the recipe's folder.
    with git.checked_out(top, commit) as tree:
        side = Side(path=tree / start.relative_to(top) / path.lstrip("/"), tree=tree, revision=revision)
        try:
            yield side
        except ForgelineError as error:
            error.message, error.file = side.shown(error.message), error.file and side.shown(error.file)
            raise


def _commit(side: str, revision: str) -> tuple[Path, str]:
    if top := files.repository_root(Path.cwd()):
        with suppress(InputError):
            return top, git.commit_of(top, revision)
    fix = "Name a folder, a recipe file, a revision such as HEAD~1, or REVISION:PATH."
    raise InputError(f"{side} is neither a path nor a revision of a git repository here", fix=fix)
