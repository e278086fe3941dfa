"""Find the root and the needed folders of the user's source tree, and write CMake paths into it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from forgeline.vsimport.cmake_model import CMakePlan, CMakeTarget, CopyStep, TreePath
from forgeline.vsimport.write import cmake_syntax as cmake


@dataclass(frozen=True, kw_only=True)
class SourceTree:
    root: Path
    """The folder that holds everything that the build reads or generates."""
    folders: tuple[Path, ...]
    """The folders below the root that a package build needs, none inside another."""

    @classmethod
    def from_plans(cls, plans: Iterable[CMakePlan], project: Path) -> "SourceTree":
        needed = {folder for plan in plans for folder in _plan_folders(plan)}
        root = Path(os.path.commonpath([project.parent, *(folder.path for folder in needed)]))
        real = {folder.path for folder in needed if not folder.generated}
        return cls(root=root, folders=tuple(sorted(path for path in real if real.isdisjoint(path.parents))))

    def path(self, file: TreePath) -> str:
        """A file's CMake path, escaped for use inside a quoted argument."""
        relative = file.path.relative_to(self.root)
        base = "${GENERATED}" if file.generated else "${SOURCE_ROOT}"
        return f"{base}/{cmake.escape(str(relative))}" if relative.parts else base

    def argument(self, file: TreePath) -> str:
        return cmake.quote(self.path(file))


def _plan_folders(plan: CMakePlan) -> Iterator[TreePath]:
    for step in plan.steps:
        yield from (TreePath(output.parent, generated=True) for output in step.outputs)
        if isinstance(step, CopyStep):
            yield TreePath(step.source.parent)
        else:
            yield TreePath(step.out, generated=True)
            yield from (TreePath(folder) for folder in step.proto_paths if folder.is_dir())
    for target in plan.targets:
        yield from _target_folders(target)


def _target_folders(target: CMakeTarget) -> Iterator[TreePath]:
    sources = [*target.sources, *(module.source for module in target.modules)]
    files = [*(source.file for source in sources), *target.installed.values()]
    yield from (TreePath(file.path.parent, file.generated) for file in files)
    yield from map(TreePath, target.folders)
    for option in {option for source in sources for option in source.options}:
        if isinstance(file := option.value, TreePath):
            yield TreePath(file.path.parent, file.generated) if option.kind == "forced-include" else file
