"""The commands that a project's own targets would run. They are noted, and never run."""

import re
from collections.abc import Iterator

from forgeline.errors import InputError
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.evaluator import Evaluator
from forgeline.vsimport.msbuild.expressions import NAME, metadata_of
from forgeline.vsimport.msbuild.model import Item, Task
from forgeline.vsimport.msbuild.nodes import Node
from forgeline.vsimport.msbuild.text import unescape


def read_tasks(evaluator: Evaluator, targets: list[Node]) -> tuple[Task, ...]:
    return tuple(task for target in targets for task in _tasks_of(evaluator, target))


def _tasks_of(evaluator: Evaluator, target: Node) -> Iterator[Task]:
    name = f"Target {target.get('Name')}"
    if not _may_run(evaluator, target):
        evaluator.remark("inactive", target, name, f"its condition is false: {target.conditions}")
        return
    evaluator.remark("target", target, name, " ".join(dict.fromkeys(task.tag for task in target.children)))
    for task in target.children:
        if task.tag == "Exec" and _may_run(evaluator, task):
            yield from _commands(evaluator, task)


def _may_run(evaluator: Evaluator, node: Node) -> bool:
    try:
        return evaluator.is_true(node)
    except InputError:
        return True  # Its condition may read what only a build sets.


def _commands(evaluator: Evaluator, task: Node) -> Iterator[Task]:
    """MSBuild runs a task once for each item whose metadata it names."""
    batch = re.search(rf"%\(({NAME})\.", task.get("Command"))
    folder = paths.locate(
        unescape(evaluator.expand(task, task.get("WorkingDirectory") or ".")), evaluator.folder
    )
    items: list[Item | None] = [*(evaluator.items_of(batch[1]) or ())] if batch else [None]
    for item in items:
        lookup = metadata_of(item) if item else None
        command = evaluator.value(task, "Exec", task.get("Command"), None, lookup)
        yield Task(command=command, folder=folder, item=item)
