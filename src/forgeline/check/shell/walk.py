"""Which commands of a script a variant reaches, and with what arguments."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.check.shell import conditions
from forgeline.check.shell.conditions import Truth, negated
from forgeline.check.shell.expansion import UNKNOWN, expand
from forgeline.check.shell.tokens import Token, tokens
from forgeline.util.files import read_script_text

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_DECLARATIONS = ("export", "declare", "local", "readonly")
_CASE_ENDS = (";;", ";&", ";;&", "esac")
_MAX_DEPTH = 40
_MAX_STEPS = 20_000

Doubts = tuple[str, ...] | None
"""The undecided conditions that some code lies under. None if it is certainly not reached."""


@dataclass(frozen=True, kw_only=True)
class Step:
    """A simple command that may run."""

    file: Path | None
    """None for the text that `trace` was given."""
    words: tuple[Token, ...]
    arguments: tuple[str, ...]
    """The words, expanded. Empty for a step that only sets variables."""
    assigns: tuple[str, ...]
    doubts: tuple[str, ...]


@dataclass(kw_only=True)
class Trace:
    variables: dict[str, str]
    exported: set[str]
    """Both as they are at the end of the script."""
    steps: list[Step] = field(default_factory=list)


def trace(script: str, environment: Mapping[str, str]) -> Trace:
    """Follow a script, and those that it calls in `$RECIPE_DIR`. What cannot be followed is unknown."""
    result = Trace(variables=dict(environment), exported=set(environment))
    _Walker(result, script, calls=()).commands((), until=())
    return result


def _under(doubts: Doubts, truth: Truth, condition: str) -> Doubts:
    return None if doubts is None or truth is False else doubts if truth else (*doubts, condition)


class _Walker:
    """A recursive descent that evaluates as it parses."""

    def __init__(self, result: Trace, script: str, *, calls: tuple[Path, ...]) -> None:
        self._trace, self._tokens, self._calls = result, tokens(script), calls
        self._file = calls[-1] if calls else None
        self._at = self._depth = 0
        self._left: Doubts = ()  # under which doubts the script has not yet exited

    def commands(self, doubts: Doubts, *, until: Collection[str]) -> Truth:
        """Walk up to one of the closing words, and give the status of the last command."""
        self._depth += 1
        if self._depth > _MAX_DEPTH or len(self._trace.steps) > _MAX_STEPS:
            self._at = len(self._tokens)
        truth: Truth = None
        while self._next and self._next not in until:
            if self._tokens[self._at].is_operator and self._next != "(":
                self._at += 1
            else:
                truth = self._and_or(doubts)
        self._depth -= 1
        return truth

    @property
    def _next(self) -> str:
        return self._tokens[self._at].text if self._at < len(self._tokens) else ""

    def _take(self, *texts: str) -> bool:
        taken = self._next in texts
        self._at += taken
        return taken

    def _words(self) -> list[Token]:
        start = self._at
        while self._next and not self._tokens[self._at].is_operator:
            self._at += 1
        return list(self._tokens[start : self._at])

    def _since(self, start: int) -> str:
        return " ".join(token.text for token in self._tokens[start : self._at] if not token.is_operator)

    def _and_or(self, doubts: Doubts) -> Truth:
        start, truth = self._at, self._command(doubts)
        while (joiner := self._next) in ("&&", "||", "|"):
            runs = {"&&": truth, "||": negated(truth), "|": True}[joiner]
            within = _under(doubts, runs, self._since(start))
            while self._take(joiner, "\n"):
                pass
            pair = (truth, self._command(within))
            truth = {"&&": conditions.both(pair), "||": conditions.either(pair), "|": None}[joiner]
        return truth

    def _command(self, doubts: Doubts) -> Truth:
        if self._take("!"):
            return negated(self._simple(self._words(), doubts))
        if self._take("if"):
            self._if(doubts)
        elif self._take("case"):
            self._case(doubts)
        elif self._take("for", "while", "until"):
            self._loop(doubts)
        elif self._next in ("{", "("):
            return self._group(doubts)
        elif self._next == "function" or self._is_definition():
            self._function(doubts)
        else:
            return self._simple(self._words(), doubts)
        return None

    def _is_definition(self) -> bool:
        return [token.text for token in self._tokens[self._at + 1 : self._at + 3]] == ["(", ")"]

    def _function(self, doubts: Doubts) -> None:
        while self._next not in ("{", ""):
            self._at += 1
        left = self._left
        self._group(_under(doubts, None, "a function"))
        self._left = left

    def _group(self, doubts: Doubts) -> Truth:
        closer = "}" if self._next == "{" else ")"
        self._at += 1
        truth = self.commands(doubts, until=[closer])
        self._take(closer)
        return truth

    def _if(self, doubts: Doubts) -> None:
        while True:
            start, truth = self._at, self.commands(doubts, until=["then"])
            condition = self._since(start)
            self._take("then")
            self.commands(_under(doubts, truth, condition), until=["elif", "else", "fi"])
            doubts = _under(doubts, negated(truth), condition)
            if not self._take("elif"):
                break
        if self._take("else"):
            self.commands(doubts, until=["fi"])
        self._take("fi")

    def _case(self, doubts: Doubts) -> None:
        subject, variables = self._next, self._trace.variables
        self._at += 2
        while self._next and not self._take("esac"):
            if self._take("\n", "(", *_CASE_ENDS):
                continue
            patterns = self._words()
            while self._take("|"):
                patterns += self._words()
            self._at += 1
            text = expand(subject, variables)
            truth = conditions.either(conditions.matches(text, word.text, variables) for word in patterns)
            self.commands(_under(doubts, truth, subject), until=_CASE_ENDS)
            doubts = _under(doubts, negated(truth), subject)

    def _loop(self, doubts: Doubts) -> None:
        start, words = self._at, tuple(self._words())
        head = [word.text for word in words]
        while self._next and not self._take("do"):
            self._at += 1
        body, items = self._at, []
        if head[1:2] == ["in"] and doubts is not None:
            items = " ".join(expand(word, self._trace.variables) for word in head[2:]).split()
            self._trace.steps.append(
                Step(file=self._file, words=words, arguments=(), assigns=(head[0],), doubts=doubts)
            )
        condition = self._since(start)
        for item in items:
            self._at = body
            self._trace.variables[head[0]] = item
            self.commands(doubts, until=["done"])
        if not items:
            self.commands(_under(doubts, None, condition), until=["done"])
        self._take("done")

    def _simple(self, words: Sequence[Token], doubts: Doubts) -> Truth:
        if doubts is None or self._left is None or not words:
            return None
        texts, variables = [word.text for word in words], self._trace.variables
        truth = conditions.status(texts, variables)
        assigns = self._assign(texts, is_certain=not doubts)
        arguments = () if assigns else tuple(expand(text, variables) for text in texts)
        all_doubts = (*doubts, *self._left)
        self._trace.steps.append(
            Step(file=self._file, words=tuple(words), arguments=arguments, assigns=assigns, doubts=all_doubts)
        )
        if texts[0] in ("exit", "return") and texts[1:] in ([], ["0"]):
            self._left = all_doubts if doubts else None
        elif texts[0] == "exit" and not doubts:
            self._left = None
        elif texts[0] == "unset":
            variables.update(dict.fromkeys(texts[1:], UNKNOWN))
        self._call(arguments, all_doubts)
        return True if assigns else truth

    def _assign(self, texts: Sequence[str], *, is_certain: bool) -> tuple[str, ...]:
        """The names that a command sets, if that is all that it does."""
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

    def _call(self, arguments: Sequence[str], doubts: Doubts) -> None:
        called = next((word for word in arguments if not re.fullmatch(r"source|\.|(ba)?sh|-\w+", word)), "")
        folder = self._trace.variables.get("RECIPE_DIR", UNKNOWN)
        if not called.startswith(folder) or not called.endswith(".sh") or UNKNOWN in called:
            return
        if (path := Path(called).resolve()).is_file() and path not in self._calls:
            _Walker(self._trace, read_script_text(path), calls=(*self._calls, path)).commands(
                doubts, until=()
            )
