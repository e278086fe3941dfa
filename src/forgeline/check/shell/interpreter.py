"""Interprets a bash script to find which commands a variant reaches, and with what arguments."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from forgeline.check.shell import assignments, conditions, syntax
from forgeline.check.shell.control_flow import ControlFlow, Run, State
from forgeline.check.shell.expansion import UNKNOWN, expand, fields
from forgeline.check.shell.tokenizer import Token
from forgeline.check.shell.variables import Variables, array, elements_of
from forgeline.util.files import read_text_or_empty
from forgeline.util.truth import Truth, any_true, negate

_MAX_COMMANDS = 20_000
_MAX_NESTING = 150
_POSITIONAL = re.compile(r"@|[1-9]\d*")


@dataclass(frozen=True, kw_only=True)
class ShellStep:
    """A simple command that may run."""

    file: Path | None
    """None for the text that `trace` was given."""
    words: tuple[Token, ...]
    arguments: tuple[str, ...]
    """The words, expanded. Empty for a step that only sets variables."""
    assigns: tuple[str, ...]
    """The names of the variables that it sets."""
    guards: tuple[str, ...]
    """The undecided conditions that guard it. Empty if it certainly runs, unless the script fails first."""


@dataclass(kw_only=True)
class ShellTrace:
    """The commands that may run, and the variables and exported names at the end of the script."""

    variables: dict[str, str]
    exported: set[str]
    steps: list[ShellStep] = field(default_factory=list)


class _TooLongError(Exception):
    pass


def trace(script: str, environment: Mapping[str, str]) -> ShellTrace:
    """Trace a script and those that it calls in `$RECIPE_DIR`. Whatever is not modelled is unknown."""
    interpreter = _Interpreter(environment)
    try:
        variables = interpreter.run_script(script)
    except _TooLongError:
        variables = dict.fromkeys(environment, UNKNOWN)
    flat = {name: " ".join(elements_of(value)) for name, value in variables.items()}
    return ShellTrace(variables=flat, exported=interpreter.exported, steps=interpreter.steps)


class _Interpreter:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.steps: list[ShellStep] = []
        self.exported = set(environment)
        self._environment = environment
        self._flow = ControlFlow(dict(environment))
        self._functions: dict[str, list[tuple[syntax.Command, Path | None, tuple[str, ...]]]] = {}
        self._called: set[str] = set()
        self._calls: list[str | Path | None] = []
        self._locals: list[dict[str, str]] = []
        self._opaque: set[str] = set()
        """Variables with attributes, such as integers and references."""
        self._file: Path | None = None
        self._subshells = self._commands = self._nesting = 0

    def run_script(self, script: str) -> Variables:
        self._flow.scope(lambda: self._run(syntax.parse(script)), "exit", "return")
        end = self._flow.state.variables if self._flow.state else dict.fromkeys(self._environment, UNKNOWN)
        for name in [name for name in self._functions if name not in self._called]:  # by a trap, perhaps
            self._flow.state = State(self._after_unknown_code(end), ("a function",))
            self._call_function(name, [UNKNOWN])
        return end

    def _run(self, command: syntax.Command) -> Truth:
        if not (state := self._flow.state):
            return None
        self._commands, self._nesting = self._commands + 1, self._nesting + 1
        if self._commands > _MAX_COMMANDS or self._nesting > _MAX_NESTING or command == syntax.TooDeep():
            raise _TooLongError
        truth: Truth = None
        match command:
            case syntax.Simple(words) if words:
                truth = self._run_simple(words, state)
            case syntax.Block(commands):
                for one in commands:
                    truth = self._run(one)
            case syntax.Not(body):
                truth = negate(self._run(body))
            case syntax.Subshell(body, gives_status):
                truth = self._in_subshell(lambda: self._run(body), state.fork())
                truth = truth if gives_status else None
            case syntax.AndOr():
                truth = self._run_and_or(command)
            case syntax.If(condition, then, otherwise):
                self._flow.branch(
                    self._run(condition),
                    condition.text,
                    lambda: self._run(then),
                    lambda: self._run(otherwise),
                )
            case syntax.Case():
                assignments.forget_set_by_expansion([command.subject], state.variables)
                self._run_case(command, expand(command.subject, state.variables), 0)
            case syntax.For():
                self._flow.scope(lambda: self._run_for(command, state), "break")
            case syntax.While(condition, body):
                self._flow.scope(lambda: self._repeat(condition.text, body, condition=condition), "break")
            case syntax.Function(name, body):
                earlier = self._functions.get(name, []) if state.guards or self._subshells else []
                self._functions[name] = [*earlier, (body, self._file, state.guards)]
        self._nesting -= 1
        return truth

    def _in_subshell(self, run: Run, state: State) -> Truth:
        functions, exported = dict(self._functions), set(self.exported)
        self._subshells += 1
        self._locals.append({})
        with self._flow.subshell(state) as has_jumped:
            truth = run()
            truth = None if has_jumped() else truth
        self._locals.pop()
        self._subshells, self._functions, self.exported = self._subshells - 1, functions, exported
        return truth

    def _run_and_or(self, command: syntax.AndOr) -> Truth:
        truth = self._run(command.first)
        for operator, before, following in command.rest:
            runs, if_skipped = (truth, False) if operator == "&&" else (negate(truth), True)
            truth = self._flow.branch(runs, before, partial(self._run, following), partial(bool, if_skipped))
        return truth

    def _run_case(self, case: syntax.Case, subject: str, start: int) -> Truth:
        """Try the branches from `start` on."""
        for index, (patterns, _, _) in enumerate(case.branches[start:], start):
            variables = self._flow.state.variables if self._flow.state else {}
            truth = any_true(conditions.matches(subject, word.text, variables) for word in patterns)
            if truth is None and index > _MAX_NESTING // 3:
                raise _TooLongError
            if truth is not False:
                taken, others = (
                    partial(self._run_branch, case, subject, index),
                    partial(self._run_case, case, subject, index + 1),
                )
                return self._flow.branch(truth, case.subject, taken, others)
        return None

    def _run_branch(self, case: syntax.Case, subject: str, start: int) -> Truth:
        for index, (_, body, ending) in enumerate(case.branches[start:], start):
            self._run(body)
            if ending != ";&":
                return self._run_case(case, subject, index + 1) if ending == ";;&" else None
        return None

    def _run_for(self, loop: syntax.For, state: State) -> Truth:
        head = [word.text for word in loop.head]
        name, text = next(iter(head), ""), " ".join(head)
        assignments.forget_set_by_expansion(head, state.variables)
        if head[1:2] != ["in"]:  # over the arguments, or as in C
            return self._repeat(text, loop.body, changing=assignments.NAME.findall(text))
        self._record(loop.head, (), [name], state)
        for item in [item for word in head[2:] for item in fields(word, state.variables)]:
            if UNKNOWN in item:
                self._repeat(text, loop.body, changing=[name])
            elif self._flow.state:
                self._flow.state.variables[name] = item
                self._flow.scope(partial(self._run, loop.body), "continue")
        return None

    def _repeat(
        self,
        text: str,
        body: syntax.Command,
        *,
        condition: syntax.Block | None = None,
        changing: Sequence[str] = (),
    ) -> Truth:
        """Only the steps of the last pass are kept: those hold for every pass."""
        steps = len(self.steps)

        def begin() -> Truth:
            del self.steps[steps:]
            if self._flow.state:
                self._flow.state.variables.update(dict.fromkeys(changing, UNKNOWN))
            return self._run(condition) if condition else None

        self._flow.repeat(text, [begin, partial(self._flow.scope, partial(self._run, body), "continue")])
        return None

    def _run_simple(self, words: Sequence[Token], state: State) -> Truth:
        texts, variables = [word.text for word in words], state.variables
        assignments.forget_set_by_expansion(texts, variables)
        command = texts[assignments.leading_assignments(texts) :]
        if command[:1] in (["builtin"], ["command"]) and command[1:] and not command[1].startswith("-"):
            command = command[1:]
        if not command or command[0] in assignments.DECLARATIONS:
            names = (
                self._declare(command, variables)
                if command
                else assignments.assign(texts, variables, is_declaration=False)
            )
            self._record(words, () if names else [expand(text, variables) for text in texts], names, state)
            variables.update(dict.fromkeys(self._opaque, UNKNOWN))
            return None if re.search(r"\$\(|`", " ".join(texts)) else True
        self._record(words, [expand(text, variables) for text in texts], (), state)
        truth = conditions.command_succeeds(command, variables)
        name, *arguments = [field for text in command for field in fields(text, variables)] or [""]
        assignments.forget_set_by_command(command, variables)
        settings = texts[: len(texts) - len(command)]
        if name in self._functions or re.fullmatch(r"source|\.|eval|(ba)?sh|.*\.sh", name):
            return self._call(name, arguments, settings, command)
        if name in ("break", "continue", "return", "exit") or (
            name == "exec" and re.match(r"[^\d<>&]", "".join(arguments))
        ):
            self._jump(name, arguments)
        elif name == "shift" or (
            name == "set" and any(not re.match(r"[-+]\w|pipefail", text) for text in arguments)
        ):
            variables.update((key, UNKNOWN) for key in variables if _POSITIONAL.fullmatch(key))
        return truth

    def _record(
        self, words: Sequence[Token], arguments: Iterable[str], names: Iterable[str], state: State
    ) -> None:
        self.steps.append(
            ShellStep(
                file=self._file,
                words=tuple(words),
                arguments=tuple(arguments),
                assigns=tuple(names),
                guards=state.guards,
            )
        )

    def _declare(self, command: Sequence[str], variables: Variables) -> list[str]:
        options = "".join(text for text in command[1:] if re.fullmatch(r"[-+]\w+", text))
        texts = [
            text for text in command[1:] if not re.fullmatch(r"[-+]\w+", text) or "=(" in "".join(command)
        ]
        names = assignments.declared_names(texts)
        if command[0] == "export" or "x" in options:
            self.exported.update(names)
        if set(options) & set("iluAn"):  # a reference can change any variable that its words name
            self._opaque.update(assignments.NAME.findall(" ".join(texts)) if "n" in options else names)
        is_local = command[0] in ("local", "declare", "typeset") and "g" not in options and self._calls
        old = {
            name: variables.get(name, UNKNOWN)
            for name in names
            if self._locals and name not in self._locals[-1]
        }
        assigned = assignments.assign(texts, variables, is_declaration=True)
        if is_local and self._locals:
            is_certain = self._flow.state and not self._flow.state.guards
            self._locals[-1] |= old if is_certain else dict.fromkeys(names, UNKNOWN)
            variables.update(
                (name, UNKNOWN) for name in old if name not in assigned or "+=" in "".join(texts)
            )
        return assigned

    def _jump(self, name: str, arguments: Sequence[str]) -> None:
        given = next(iter(arguments), "")
        has_failed = (
            name == "exit" and given not in ("", "0") and UNKNOWN not in given and not self._subshells
        )
        if not has_failed:  # a build that fails builds nothing, so the rest is as good as certain
            loops = int(given) if name in ("break", "continue") and re.fullmatch("[1-9]", given) else 1
            self._flow.jump("exit" if name == "exec" else name, loops)
        self._flow.state = None

    def _call(
        self, name: str, arguments: list[str], settings: Sequence[str], command: Sequence[str]
    ) -> Truth:
        """Run a function, a script or `eval`. `settings` are the assignments in front of it."""
        assert self._flow.state is not None
        variables = self._flow.state.variables
        names = assignments.assign(settings, variables, is_declaration=False)
        truth = None
        if name in self._functions:
            truth = self._call_function(name, arguments)
        elif name == "eval":
            variables.update(
                dict.fromkeys(assignments.NAME.findall(" ".join([*command, *arguments])), UNKNOWN)
            )
            if UNKNOWN in "".join(arguments):
                self._flow.state = replace(self._flow.state, variables=self._after_unknown_code(variables))
        else:
            self._call_script(name, arguments, names)
        if self._flow.state:
            self._flow.state.variables.update(dict.fromkeys(names, UNKNOWN))
        return truth

    def _call_function(self, name: str, arguments: Sequence[str]) -> Truth:
        assert self._flow.state is not None
        self._called.add(name)
        *others, (body, file, guards) = self._functions[name]
        if name in self._calls or others:  # recursive, or defined in more than one way
            self._flow.state = replace(
                self._flow.state,
                variables=self._after_unknown_code(self._flow.state.variables),
                guards=(*self._flow.state.guards, name),
            )
            return None
        is_defined = set(guards) <= set(self._flow.state.guards) or None
        return self._flow.branch(
            is_defined, " ".join(guards), lambda: self._enter(name, file, body, arguments), lambda: None
        )

    def _call_script(self, name: str, arguments: list[str], settings: Sequence[str]) -> None:
        assert self._flow.state is not None
        is_sourced, variables = name in ("source", "."), self._flow.state.variables
        words = [word for word in (name, *arguments) if not re.fullmatch(r"source|\.|(ba)?sh|-\w+", word)]
        called, folder = next(iter(words), ""), variables.get("RECIPE_DIR", UNKNOWN)
        is_ours = called.startswith(folder) and called.endswith(".sh") and UNKNOWN not in called
        if not (is_ours and (file := Path(called).resolve()).is_file() and file not in self._calls):
            if is_sourced:
                self._flow.state = replace(self._flow.state, variables=self._after_unknown_code(variables))
            return
        body = syntax.parse(read_text_or_empty(file))
        arguments = [name, *arguments][[name, *arguments].index(called) + 1 :]
        if is_sourced:
            self._enter(file, file, body, arguments or None)
        else:
            inherited = {key: variables[key] for key in {*self.exported, *settings} & variables.keys()}
            self._in_subshell(
                lambda: self._enter(file, file, body, arguments), State(inherited, self._flow.state.guards)
            )

    def _enter(
        self, callee: str | Path, file: Path | None, body: syntax.Command, arguments: Sequence[str] | None
    ) -> Truth:
        """Run a function's or a script's body, with its own arguments and local variables."""
        assert self._flow.state is not None
        variables, outer_file, saved = self._flow.state.variables, self._file, dict[str, str]()
        if arguments is not None:
            known = list(arguments[: next((n for n, text in enumerate(arguments) if UNKNOWN in text), None)])
            given = {"@": array(arguments), **{str(n): text for n, text in enumerate(known, 1)}}
            saved = {
                key: variables.get(key, UNKNOWN)
                for key in {*given, *filter(_POSITIONAL.fullmatch, variables)}
            }
            variables.update(dict.fromkeys(saved, UNKNOWN) | given)
        self._calls.append(callee)
        self._locals += [saved] * isinstance(callee, str)
        self._file = file
        truth = self._flow.scope(lambda: self._run(body), "return")
        self._file = outer_file
        if isinstance(self._calls.pop(), str):
            self._locals.pop()
        if self._flow.state:
            self._flow.state.variables.update(saved)
        return truth

    def _after_unknown_code(self, variables: Variables) -> Variables:
        """Make every variable unknown, except those that still have the value that the builder set."""
        return {
            name: value if value == self._environment.get(name) else UNKNOWN
            for name, value in variables.items()
        }
