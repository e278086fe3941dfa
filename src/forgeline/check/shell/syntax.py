"""Parses a bash script into commands. It accepts any text, also one that bash would refuse."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from forgeline.check.shell.tokenizer import Token, tokenize

_CASE_ENDS = (";;", ";&", ";;&", "esac")
_MAX_DEPTH = 30

Words = tuple[Token, ...]


@dataclass(frozen=True)
class Simple:
    words: Words


@dataclass(frozen=True)
class Block:
    commands: tuple["Command", ...]
    text: str
    """Its words, to name it as a condition."""


@dataclass(frozen=True)
class Subshell:
    """Also a command in the background, and each one of a pipeline."""

    body: "Command"
    gives_status: bool = True


@dataclass(frozen=True)
class Not:
    body: "Command"


@dataclass(frozen=True)
class AndOr:
    first: "Command"
    rest: tuple[tuple[str, str, "Command"], ...]
    """Each as its operator, the text before it, and the command."""


@dataclass(frozen=True)
class If:
    condition: Block
    then: Block
    otherwise: "If | Block"


@dataclass(frozen=True)
class Case:
    subject: str
    branches: tuple[tuple[Words, Block, str], ...]
    """Each as its patterns, its commands, and the operator that ends it."""


@dataclass(frozen=True)
class For:
    head: Words
    body: Block


@dataclass(frozen=True)
class While:
    condition: Block
    body: Block


@dataclass(frozen=True)
class Function:
    name: str
    body: "Command"


@dataclass(frozen=True)
class TooDeep:
    """The rest of a script that is nested beyond the limit."""


Command = Simple | Block | Subshell | Not | AndOr | If | Case | For | While | Function | TooDeep


@lru_cache(maxsize=64)
def parse(script: str) -> Block:
    return _Parser(tuple(tokenize(script))).block(until=())


class _Parser:
    def __init__(self, tokens: Words) -> None:
        self._tokens, self._at, self._depth = tokens, 0, 0

    def block(self, *, until: Collection[str]) -> Block:
        start, commands = self._at, []
        while self._next and self._next not in until:
            if self._tokens[self._at].is_operator and self._next != "(":
                self._at += 1
            else:
                command = self._and_or()
                commands.append(Subshell(command, gives_status=False) if self._take("&") else command)
        return Block(tuple(commands), self._text_since(start))

    @property
    def _next(self) -> str:
        return self._tokens[self._at].text if self._at < len(self._tokens) else ""

    def _take(self, *texts: str) -> str:
        taken = self._next if self._next in texts else ""
        self._at += bool(taken)
        return taken

    def _skip(self, *texts: str) -> None:
        while self._take(*texts):
            pass

    def _words(self) -> Words:
        start = self._at
        while self._next and not self._tokens[self._at].is_operator:
            self._at += 1
        return self._tokens[start : self._at]

    def _text_since(self, start: int) -> str:
        return " ".join(token.text for token in self._tokens[start : self._at] if not token.is_operator)

    def _and_or(self) -> Command:
        start, first, rest = self._at, self._pipeline(), []
        while operator := self._take("&&", "||"):
            before = self._text_since(start)
            self._skip("\n")
            rest.append((operator, before, self._pipeline()))
        return AndOr(first, tuple(rest)) if rest else first

    def _pipeline(self) -> Command:
        is_negated = False
        while word := self._take("!", "time"):
            is_negated ^= word == "!"
        commands = [self._command()]
        while self._take("|", "|&"):
            self._skip("\n")
            commands.append(self._command())
        parts = tuple(Subshell(command, gives_status=False) for command in commands)
        command = commands[0] if len(commands) == 1 else Block(parts, "")
        return Not(command) if is_negated else command

    def _command(self) -> Command:
        if self._depth > _MAX_DEPTH:
            self._at = len(self._tokens)
            return TooDeep()
        self._depth += 1
        compound = self._compound()
        self._depth -= 1
        if compound is None:
            return Simple(self._words())
        if set(self._next[:3]) & set("<>"):
            self._words()  # its redirections
        return compound

    def _compound(self) -> Command | None:
        if self._take("if"):
            return self._if()
        if self._take("case"):
            return self._case()
        if self._take("for", "select"):
            head = self._words()
            self._skip(";", "\n")
            return For(head, self._loop_body())
        if self._take("while", "until"):
            return While(self.block(until=["do"]), self._loop_body())
        if opener := self._take("{", "("):
            body = self.block(until=[closer := "}" if opener == "{" else ")"])
            self._take(closer)
            return body if opener == "{" else Subshell(body)
        following = [token.text for token in self._tokens[self._at + 1 : self._at + 3]]
        if self._take("function") or following == ["(", ")"]:
            name, self._at = self._next, self._at + 1
            if [token.text for token in self._tokens[self._at : self._at + 2]] == ["(", ")"]:
                self._at += 2
            self._skip("\n")
            return Function(name, self._command())
        return None

    def _if(self) -> If:
        branches: list[tuple[Block, Block]] = []
        while not branches or self._take("elif"):
            condition = self.block(until=["then"])
            self._take("then")
            branches.append((condition, self.block(until=["elif", "else", "fi"])))
        otherwise: If | Block = self.block(until=["fi"]) if self._take("else") else Block((), "")
        self._take("fi")
        if len(branches) > _MAX_DEPTH:
            branches, otherwise = branches[:_MAX_DEPTH], Block((TooDeep(),), "")
        for condition, then in reversed(branches[1:]):
            otherwise = If(condition, then, otherwise)
        return If(*branches[0], otherwise)

    def _case(self) -> Case:
        subject, branches = self._next, []
        self._at += 1
        self._skip("\n")
        self._take("in")
        while self._next and not self._take("esac"):
            if self._take("\n", "(", *_CASE_ENDS):
                continue
            patterns = self._words()
            while self._take("|"):
                patterns += self._words()
            self._at += 1
            branches.append((patterns, self.block(until=_CASE_ENDS), self._take(*_CASE_ENDS[:3])))
        return Case(subject, tuple(branches))

    def _loop_body(self) -> Block:
        self._take("do")
        body = self.block(until=["done"])
        self._take("done")
        return body
