"""Interprets a project's CMake files as for a Linux release build, and lists the calls that they make.

It serves `init --no-configure`, and suggests which options are worth trying with real CMake. Nothing is run
or written. A value that CMake would compute is unknown, and an unknown condition takes every branch.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from forgeline.errors import InputError
from forgeline.scaffold.cmake import assignments
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.conditions import evaluate
from forgeline.scaffold.cmake.syntax import CMakeCommand
from forgeline.scaffold.cmake.variables import UNKNOWN, VariableScope, expand_arguments, is_known
from forgeline.scaffold.detect.configuration import Place
from forgeline.util.files import display_path
from forgeline.util.truth import Truth

MAX_CALLS = 200_000
MAX_DEPTH = 100

_BUILT_IN = {
    "UNIX": "1",
    "LINUX": "1",
    "CMAKE_SYSTEM_NAME": "Linux",
    "CMAKE_SIZEOF_VOID_P": "8",
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_C_COMPILER_ID": "GNU",
    "CMAKE_CXX_COMPILER_ID": "GNU",
}


@dataclass(frozen=True, kw_only=True)
class _Frame:
    scope: VariableScope
    folder: Path
    certain: bool = True
    depth: int = 0


def trace_calls(
    root: Path, definitions: Mapping[str, str], *, has_cuda: bool, read: Callable[[Path], list[CMakeCommand]]
) -> list[Call]:
    """Return the calls that `cmake -S root -DNAME=VALUE...` would make, and the conditions that it tests."""
    interpreter = _Interpreter(has_cuda=has_cuda, read=read)
    cache: dict[str, str | None] = {**_BUILT_IN, **definitions, "CMAKE_SOURCE_DIR": str(root)}
    interpreter.enter_folder(root, _Frame(scope=ChainMap(cache), folder=root))
    return interpreter.calls


@dataclass(kw_only=True)
class _Interpreter:
    """Runs commands. Methods that return a `Truth` say whether the commands ended in `return()`."""

    has_cuda: bool
    read: Callable[[Path], list[CMakeCommand]]
    calls: list[Call] = field(default_factory=list)
    routines: dict[str, CMakeCommand] = field(default_factory=dict)
    open_files: list[Path] = field(default_factory=list)
    steps: int = 0

    def enter_folder(self, folder: Path, frame: _Frame) -> None:
        scope = frame.scope.new_child({"CMAKE_CURRENT_SOURCE_DIR": str(folder)})
        self._run_file(folder / "CMakeLists.txt", replace(frame, scope=scope, folder=folder))

    def _run_file(self, path: Path, frame: _Frame) -> None:
        if path not in self.open_files:
            outer = frame.scope.get("CMAKE_CURRENT_LIST_DIR")
            frame.scope["CMAKE_CURRENT_LIST_DIR"] = str(path.parent)
            self.open_files.append(path)
            self._run(self.read(path), frame)
            self.open_files.pop()
            frame.scope["CMAKE_CURRENT_LIST_DIR"] = outer

    def _run(self, commands: Sequence[CMakeCommand], frame: _Frame) -> Truth:
        frame = replace(frame, depth=frame.depth + 1)
        outcome: Truth = False
        for command in commands:
            if returned := self._run_command(command, frame):
                return True
            if returned is None:
                frame, outcome = replace(frame, certain=False), None
        return outcome

    def _run_command(self, command: CMakeCommand, frame: _Frame) -> Truth:
        self.steps += 1
        if self.steps > MAX_CALLS or frame.depth > MAX_DEPTH:
            message = f"the project exceeds the limit of {MAX_CALLS} calls, or of {MAX_DEPTH} levels"
            fix = (
                "Run init on a small CMakeLists.txt that names the same libraries, and copy its recipe/ here."
            )
            raise InputError(message, fix=fix, file=display_path(command.file), line=command.line)
        words = [argument.text for argument in expand_arguments(command.arguments, frame.scope)]
        match command.name, *words:
            case "if", *_:
                return self._run_if(command, frame)
            case "foreach", variable, *items:
                self._run_foreach(command, variable, items, frame)
            case "while", *_:
                self._run(command.body, replace(frame, certain=False))
            case "block", *_:
                return self._run(command.body, frame)
            case "function" | "macro", name, *_:
                self.routines[name.lower()] = command
            case "return" | "break" | "continue", *_:
                return True
            case name, *_ if name in self.routines:
                self._run_routine(name, words, frame)
            case _:
                self._run_builtin(command, words, frame)
        return False

    def _run_if(self, command: CMakeCommand, frame: _Frame) -> Truth:
        outcomes: set[Truth] = set()
        for branch in (command, *command.branches):
            taken = branch.name == "else" or evaluate(
                expand_arguments(branch.arguments, frame.scope), frame.scope
            )
            self._record(branch, [argument.text for argument in branch.arguments], frame)
            if taken is None:
                frame = replace(frame, certain=False)
            if taken is not False:
                outcomes.add(self._run(branch.body, frame))
            if taken:
                break
        else:
            outcomes.add(False)
        return outcomes.pop() if len(outcomes) == 1 else None

    def _run_foreach(self, command: CMakeCommand, variable: str, words: list[str], frame: _Frame) -> None:
        match words:
            case ["IN", "ITEMS", *items]:
                pass
            case ["IN", "LISTS", *names]:
                items = [item for name in names for item in (frame.scope.get(name) or "").split(";") if item]
            case ["IN" | "RANGE", *_]:
                items = [UNKNOWN]
            case items:
                pass
        for item in items:
            frame.scope[variable] = item
            if self._run(command.body, replace(frame, certain=frame.certain and is_known(item))) is not False:
                frame = replace(frame, certain=False)

    def _run_routine(self, name: str, words: list[str], frame: _Frame) -> None:
        # Unregister it while it runs, so that one that wraps a built-in or calls itself terminates.
        routine = self.routines.pop(name)
        parameters = [argument.text for argument in routine.arguments[1:]]
        values: dict[str, str | None] = {"ARGV": ";".join(words), "ARGN": ";".join(words[len(parameters) :])}
        values |= {f"ARGV{index}": word for index, word in enumerate(words)}
        values |= zip(parameters, words, strict=False)
        scope = frame.scope.new_child() if routine.name == "function" else frame.scope
        scope.update(values)
        self._run(routine.body, replace(frame, scope=scope))
        self.routines.setdefault(name, routine)

    def _record(self, command: CMakeCommand, words: list[str], frame: _Frame) -> Call:
        call = Call(
            name=command.name,
            arguments=tuple(words),
            certain=frame.certain,
            file=command.file,
            place=Place(command.file, command.line),
        )
        self.calls.append(call)
        return call

    def _run_builtin(self, command: CMakeCommand, words: list[str], frame: _Frame) -> None:
        call = self._record(command, words, frame)
        assignments.apply(call, frame.scope, frame.folder, has_cuda=self.has_cuda)
        match call.name, *words:
            case "add_subdirectory", name, *_ if (frame.folder / name / "CMakeLists.txt").is_file():
                self.enter_folder((frame.folder / name).resolve(), frame)
            case "include", "CTest":
                frame.scope.maps[-1].setdefault("BUILD_TESTING", "ON")
            case "include", name, *_ if path := _find_include(name, frame):
                self._run_file(path, frame)


def _find_include(name: str, frame: _Frame) -> Path | None:
    folders = (frame.scope.get("CMAKE_MODULE_PATH") or "").split(";")
    candidates = (
        frame.folder / name,
        *(frame.folder / folder / f"{name}.cmake" for folder in folders if folder),
    )
    return next((path.resolve() for path in candidates if path.is_file()), None)
