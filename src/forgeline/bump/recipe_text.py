"""Find and replace values in a recipe's text. Its Jinja and selectors keep it from being loaded."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from forgeline.util import files

_LINE = re.compile(r"[^\r\n]+")
_SET = re.compile(r"\{%-?\s*set\s+(\w+)\s*=\s*(.*?)\s*-?%\}")
_KEY = re.compile(
    r"""(?P<lead>\ufeff?\s*(?:-\s+)?)["']?(?P<key>[\w-]+)["']?\s*:(?:\s+(?P<value>[^#\s].*?))??(?:\s+#.*|\s*)"""
)
_IN_FLOW = re.compile(r"""(?<=[{,])\s*([\w-]+):\s+("[^"]*"|'[^']*'|\$?\{\{.*?\}\}|[^,{}]*[^,{}\s])""")
_QUOTED = re.compile(r""""([^"{]*)"|'([^'{]*)'""")
_JINJA = re.compile(r"\{\{(.*?)\}\}")
_BRANCHES = ("if", "then", "else")
_WIDE_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class Span:
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def find(self, pattern: re.Pattern[str]) -> list["Span"]:
        """The matches within it; of a pattern with groups, the group that matched."""
        found = ((match, match.lastindex or 0) for match in pattern.finditer(self.text))
        return [Span(self.start + match.start(group), match[group]) for match, group in found]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A YAML key, or a Jinja variable, with its value."""

    parent: str
    """The key that it is under. For a variable, in either format, `context`."""
    key: str
    value: Span
    is_code: bool = False
    """Whether the value is a Jinja expression, and not YAML that may hold some."""

    @property
    def expressions(self) -> list[Span]:
        return [self.value] if self.is_code else self.value.find(_JINJA)

    @property
    def constant(self) -> Span | None:
        """Its value without quotes, if that is all there is to it."""
        if _QUOTED.fullmatch(self.value.text):
            return self.value.find(_QUOTED)[0]
        is_bare = re.fullmatch(r"[\d.]+" if self.is_code else r"[\w.+!-]+", self.value.text)
        return self.value if is_bare else None

    @property
    def strings(self) -> list[Span]:
        """Its constant, or else the strings in its expressions."""
        return (
            [self.constant] if self.constant else [s for code in self.expressions for s in code.find(_QUOTED)]
        )

    @property
    def code(self) -> list[Span]:
        """Its expressions, with their strings blanked out."""
        return [
            Span(e.start, _QUOTED.sub(lambda found: " " * len(found[0]), e.text)) for e in self.expressions
        ]


@dataclass(frozen=True)
class RecipeText:
    """A recipe as it is stored, down to its byte order mark and its line ends."""

    text: str
    encoding: str

    @classmethod
    def read(cls, path: Path) -> "RecipeText":
        files.read_text(path)  # refuses what is too large, or is not text
        data = path.read_bytes()
        encoding = _WIDE_ENCODINGS.get(data[:2], "utf-8")
        return cls(data.decode(encoding, "surrogateescape"), encoding)

    @property
    def data(self) -> bytes:
        return self.text.encode(self.encoding, "surrogateescape")

    @property
    def lines(self) -> list[str]:
        return re.split(r"\r\n|\r|\n", self.text)

    def line_of(self, span: Span) -> int:
        return len(replace(self, text=self.text[: span.start]).lines)

    def edited(self, edits: Mapping[Span, str]) -> "RecipeText":
        text = self.text
        for span in sorted(edits, key=lambda span: -span.start):
            text = text[: span.start] + edits[span] + text[span.end :]
        return replace(self, text=text)

    def uncommented(self, pattern: re.Pattern[str]) -> list[Span]:
        lines = (Span(line.start(), re.split(r"(?:^|\s)#", line[0])[0]) for line in _LINE.finditer(self.text))
        return [span for line in lines for span in line.find(pattern)]

    def find_entries(self, is_wanted: Callable[[Entry], bool]) -> list[Entry]:
        """The wanted entries, and the definitions of the variables that they use, however indirectly."""
        found = list(filter(is_wanted, self._entries))
        for entry in found:
            names = {name for code in entry.code for name in re.findall(r"(?<![\w.])[A-Za-z_]\w*", code.text)}
            found += [e for e in self._entries if e.parent == "context" and e.key in names and e not in found]
        return found

    @cached_property
    def _entries(self) -> list[Entry]:
        return list(_scan(_LINE.finditer(self.text)))


def _scan(lines: Iterable[re.Match[str]]) -> Iterator[Entry]:
    parents: list[tuple[int, str]] = []
    for line in lines:
        if not line[0].lstrip().startswith(("#", "{#")):
            for found in _SET.finditer(line[0]):
                value = Span(line.start() + found.start(2), found[2])
                yield Entry(parent="context", key=found[1], value=value, is_code=True)
        if not (match := _KEY.fullmatch(line[0])):
            continue
        column, key = len(match["lead"].removeprefix("\ufeff")), match["key"]
        parents = [parent for parent in parents if parent[0] < column]
        parent = next((name for _, name in reversed(parents) if name not in _BRANCHES), "")
        parents.append((column, key))
        if text := match["value"]:
            start = line.start() + match.start("value")
            if re.match(r"\{(?![{%])", text):
                for inner in _IN_FLOW.finditer(text):
                    yield Entry(parent=key, key=inner[1], value=Span(start + inner.start(2), inner[2]))
            else:
                yield Entry(parent=parent, key=key, value=Span(start, text))
