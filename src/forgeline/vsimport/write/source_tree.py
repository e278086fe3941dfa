"""Where the user's files lie, as CMake and the recipe see them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from forgeline.vsimport.cmake_model import Copy, File, Plan, Target
from forgeline.vsimport.write import cmake_syntax as cmake


@dataclass(frozen=True, kw_only=True)
class Layout:
    root: Path
    """The folder that holds everything that the build reads or generates."""
    folders: tuple[Path, ...]
    """The folders below it that a package build needs, none inside another."""

    @classmethod
    def of(cls, plans: Iterable[Plan], project: Path) -> "Layout":
        needed = {folder for plan in plans for folder in _folders(plan)}
        root = Path(os.path.commonpath([project.parent, *(folder.path for folder in needed)]))
        real = {folder.path for folder in needed if not folder.generated}
        return cls(root=root, folders=tuple(sorted(path for path in real if real.isdisjoint(path.parents))))

    def path(self, file: File) -> str:
        """For the inside of a quoted argument."""
        relative = file.path.relative_to(self.root)
        base = "${GENERATED}" if file.generated else "${SOURCE_ROOT}"
        return f"{base}/{cmake.escaped(str(relative))}" if relative.parts else base

    def word(self, file: File) -> str:
        return cmake.quoted(self.path(file))


def _folders(plan: Plan) -> Iterator[File]:
    for step in plan.steps:
        yield from (File(output.parent, generated=True) for output in step.outputs)
        if isinstance(step, Copy):
            yield File(step.source.parent)
        else:
            yield File(step.out, generated=True)
            yield from (File(folder) for folder in step.proto_paths if folder.is_dir())
    for target in plan.targets:
        yield from _folders_of(target)


def _folders_of(target: Target) -> Iterator[File]:
    sources = [*target.sources, *(module.source for module in target.modules)]
    files = [*(source.file for source in sources), *target.installed.values()]
    yield from (File(file.path.parent, file.generated) for file in files)
    yield from map(File, target.folders)
    for option in {option for source in sources for option in source.options}:
        if isinstance(file := option.value, File):
            yield File(file.path.parent, file.generated) if option.kind == "forced-include" else file
