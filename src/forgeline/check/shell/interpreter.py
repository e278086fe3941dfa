"""Interprets a bash script to find which commands a variant reaches, and with what arguments."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.check.shell import conditions
from forgeline.check.shell.conditions import Truth, negate
from forgeline.check.shell.expansion import UNKNOWN, expand
from forgeline.check.shell.tokenizer import Token, tokenize
from forgeline.util.files import read_script_text

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_DECLARATIONS = ("export", "declare", "local", "readonly")
_CASE_ENDS = (";;", ";&", ";;&", "esac")
_MAX_DEPTH = 40
_MAX_STEPS = 20_000

Guards = tuple[str, ...] | None
"""The undecided conditions that guard some code. None if the code is certainly not reached."""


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
    """The undecided conditions that guard it. Empty if it certainly runs."""


@dataclass(kw_only=True)
class ShellTrace:
    """The commands that may run, and the variables and exported names at the end of the script."""

    variables: dict[str, str]
    exported: set[str]
    steps: list[ShellStep] = field(default_factory=list)


def trace(script: str, environment: Mapping[str, str]) -> ShellTrace:
    """Trace a script and those that it calls in `$RECIPE_DIR`. Whatever is not modelled is unknown."""
    result = ShellTrace(variables=dict(environment), exported=set(environment))
    _ShellInterpreter(result, script, call_stack=()).run_commands((), until=())
    return result


def _add_guard(guards: Guards, truth: Truth, condition: str) -> Guards:
    return None if guards is None or truth is False else guards if truth else (*guards, condition)


class _ShellInterpreter:
    """A recursive-descent parser that evaluates as it parses."""

    def __init__(self, result: ShellTrace, script: str, *, call_stack: tuple[Path, ...]) -> None:
        self._trace, self._tokens, self._call_stack = result, tokenize(script), call_stack
        self._file = call_stack[-1] if call_stack else None
        self._at = self._depth = 0
        self._running_guards: Guards = ()  # the guards under which the script has not exited yet

    def run_commands(self, guards: Guards, *, until: Collection[str]) -> Truth:
        """Run commands up to one of the words in `until`, and return whether the last one succeeds."""
        self._depth += 1
        if self._depth > _MAX_DEPTH or len(self._trace.steps) > _MAX_STEPS:
            self._at = len(self._tokens)
        truth: Truth = None
        while self._next and self._next not in until:
            if self._tokens[self._at].is_operator and self._next != "(":
                self._at += 1
            else:
                truth = self._run_and_or(guards)
        self._depth -= 1
        return truth

    @property
    def _next(self) -> str:
        return self._tokens[self._at].text if self._at < len(self._tokens) else ""

    def _take(self, *texts: str) -> bool:
        taken = self._next in texts
        self._at += taken
        return taken

    def _take_words(self) -> list[Token]:
        start = self._at
        while self._next and not self._tokens[self._at].is_operator:
            self._at += 1
        return list(self._tokens[start : self._at])

    def _text_since(self, start: int) -> str:
        return " ".join(token.text for token in self._tokens[start : self._at] if not token.is_operator)

    def _run_and_or(self, guards: Guards) -> Truth:
        start, truth = self._at, self._run_command(guards)
        while (joiner := self._next) in ("&&", "||", "|"):
            runs = {"&&": truth, "||": negate(truth), "|": True}[joiner]
            within = _add_guard(guards, runs, self._text_since(start))
            while self._take(joiner, "\n"):
                pass
            pair = (truth, self._run_command(within))
            truth = {"&&": conditions.all_true(pair), "||": conditions.any_true(pair), "|": None}[joiner]
        return truth

    def _run_command(self, guards: Guards) -> Truth:
        if self._take("!"):
            return negate(self._run_simple(self._take_words(), guards))
        if self._take("if"):
            self._run_if(guards)
        elif self._take("case"):
            self._run_case(guards)
        elif self._take("for", "while", "until"):
            self._run_loop(guards)
        elif self._next in ("{", "("):
            return self._run_group(guards)
        elif self._next == "function" or self._is_function_definition():
            self._run_function(guards)
        else:
            return self._run_simple(self._take_words(), guards)
        return None

    def _is_function_definition(self) -> bool:
        return [token.text for token in self._tokens[self._at + 1 : self._at + 3]] == ["(", ")"]

    def _run_function(self, guards: Guards) -> None:
        while self._next not in ("{", ""):
            self._at += 1
        running_guards = self._running_guards
        self._run_group(_add_guard(guards, None, "a function"))
        self._running_guards = running_guards

    def _run_group(self, guards: Guards) -> Truth:
        closer = "}" if self._next == "{" else ")"
        self._at += 1
        truth = self.run_commands(guards, until=[closer])
        self._take(closer)
        return truth

    def _run_if(self, guards: Guards) -> None:
        while True:
            start, truth = self._at, self.run_commands(guards, until=["then"])
            condition = self._text_since(start)
            self._take("then")
            self.run_commands(_add_guard(guards, truth, condition), until=["elif", "else", "fi"])
            guards = _add_guard(guards, negate(truth), condition)
            if not self._take("elif"):
                break
        if self._take("else"):
            self.run_commands(guards, until=["fi"])
        self._take("fi")

    def _run_case(self, guards: Guards) -> None:
        subject, variables = self._next, self._trace.variables
        self._at += 2
        while self._next and not self._take("esac"):
            if self._take("\n", "(", *_CASE_ENDS):
                continue
            patterns = self._take_words()
            while self._take("|"):
                patterns += self._take_words()
            self._at += 1
            text = expand(subject, variables)
            truth = conditions.any_true(conditions.matches(text, word.text, variables) for word in patterns)
            self.run_commands(_add_guard(guards, truth, subject), until=_CASE_ENDS)
            guards = _add_guard(guards, negate(truth), subject)

    def _run_loop(self, guards: Guards) -> None:
        start, words = self._at, tuple(self._take_words())
        head = [word.text for word in words]
        while self._next and not self._take("do"):
            self._at += 1
        body, items = self._at, []
        if head[1:2] == ["in"] and guards is not None:
            items = " ".join(expand(word, self._trace.variables) for word in head[2:]).split()
            self._trace.steps.append(
                ShellStep(file=self._file, words=words, arguments=(), assigns=(head[0],), guards=guards)
            )
        condition = self._text_since(start)
        for item in items:
            self._at = body
            self._trace.variables[head[0]] = item
            self.run_commands(guards, until=["done"])
        if not items:
            self.run_commands(_add_guard(guards, None, condition), until=["done"])
        self._take("done")

    def _run_simple(self, words: Sequence[Token], guards: Guards) -> Truth:
        if guards is None or self._running_guards is None or not words:
            return None
        texts, variables = [word.text for word in words], self._trace.variables
        truth = conditions.command_succeeds(texts, variables)
        assigns = self._assign(texts, is_certain=not guards)
        arguments = () if assigns else tuple(expand(text, variables) for text in texts)
        all_guards = (*guards, *self._running_guards)
        self._trace.steps.append(
            ShellStep(
                file=self._file, words=tuple(words), arguments=arguments, assigns=assigns, guards=all_guards
            )
        )
        if texts[0] in ("exit", "return") and texts[1:] in ([], ["0"]):
            self._running_guards = all_guards if guards else None
        elif texts[0] == "exit" and not guards:
            self._running_guards = None
        elif texts[0] == "unset":
            variables.update(dict.fromkeys(texts[1:], UNKNOWN))
        self._run_called_script(arguments, all_guards)
        return True if assigns else truth

    def _assign(self, texts: Sequence[str], *, is_certain: bool) -> tuple[str, ...]:
        """Apply a command that only sets variables, and return their names; empty for any other command."""
        variables = self._trace.variables
        if texts[0] == "export":
            self._trace.exported.update(text.partition("=")[0].rstrip("+") for text in texts[1:])
        if texts[0] in _DECLARATIONS:
            texts = [text for text in texts[1:] if not text.startswith("-") or "=" in text]
        if texts and texts[0].endswith("=("):
            texts = [texts[0][:-1] + " " * ("+" in texts[0]) + " ".join(texts[1:-1])]
        found = list(filter(None, map(_ASSIGNMENT.fullmatch, texts)))
        if len(found) < len(texts):
            return ()
        for name, plus, word in (match.groups() for match in found):
            old = variables.get(name, UNKNOWN)
            new = (old if plus else "") + expand(word, variables)
            variables[name] = new if is_certain else f"{old} {UNKNOWN}" if new.startswith(old) else UNKNOWN
        return tuple(match[1] for match in found)

    def _run_called_script(self, arguments: Sequence[str], guards: Guards) -> None:
        called = next((word for word in arguments if not re.fullmatch(r"source|\.|(ba)?sh|-\w+", word)), "")
        folder = self._trace.variables.get("RECIPE_DIR", UNKNOWN)
        if not called.startswith(folder) or not called.endswith(".sh") or UNKNOWN in called:
            return
        if (path := Path(called).resolve()).is_file() and path not in self._call_stack:
            _ShellInterpreter(
                self._trace, read_script_text(path), call_stack=(*self._call_stack, path)
            ).run_commands(guards, until=())
