"""From what was rendered back to its line. The builders keep no positions, so this searches for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.feedstock import Output, Variant
from forgeline.findings import Finding
from forgeline.model.outputs import as_text, normal_key
from forgeline.model.specs import spec_name
from forgeline.util import files

_COMMENT = re.compile(r"(?:^|\s)#(?!\s*\[).*")
_HEADINGS = {"run_constraints": (r"^\s*run_constrain(ts|ed):",), "test": (r"^\s*tests?:",)}
_LANGUAGES = {
    r"(gcc|clang)_[a-z]+-\w+": ("c", "compiler"),
    r"(gxx|clangxx)_[a-z]+-\w+": ("cxx", "compiler"),
    r"(gfortran|flang)_[a-z]+-\w+": ("fortran", "compiler"),
    r"(cuda-)?nvcc_[a-z]+-\w+": ("cuda", "compiler"),
    r"(sysroot|macosx_deployment_target)_[a-z]+-\w+": ("c", "stdlib"),
}


@dataclass(frozen=True)
class Place:
    file: Path
    line: int

    def of(self, finding: Finding, *variants: Variant) -> Finding:
        """The finding, placed here and concerning these variants."""
        ids = tuple(dict.fromkeys(variant.id for variant in variants))
        return replace(finding, file=files.shown(self.file), line=self.line, variants=ids)


class RecipeText:
    """The lines of a recipe, less its comments."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.lines = [_COMMENT.sub("", line) for line in files.read_text(file).split("\n")]

    def search(self, pattern: str, *, start: int = 1, end: int | None = None) -> int | None:
        """The number of the first line that matches."""
        compiled, lines = re.compile(pattern), enumerate(self.lines[start - 1 : end], start)
        return next((number for number, line in lines if compiled.search(line)), None)

    def find(self, *patterns: str, output: Output | None = None) -> Place:
        """Follow patterns downward as far as they lead: in an output's section, or else from the top."""
        start, end = self._section_of(output) if output else (1, len(self.lines))
        for first, last in ((start, end), (1, len(self.lines))):
            if (line := self._followed(patterns, first, last)) is not None:
                return Place(self.file, line)
        return self.find(*patterns[:-1], output=output) if patterns else Place(self.file, start)

    def _followed(self, patterns: Sequence[str], line: int | None, last: int) -> int | None:
        for pattern in patterns:
            line = line and self.search(pattern, start=line, end=last)
        return line

    def _section_of(self, output: Output) -> tuple[int, int]:
        outputs = self.search(r"^outputs:")
        name = rf"\bname:\s*['\"]?{re.escape(output.name)}['\"]?\s*(#|$)"
        if not outputs or not (start := self.search(name, start=outputs)):
            return outputs or 1, len(self.lines)
        following = self.search(r"^(\w|\s*- (name|package|staging):)", start=start + 1)
        return start, following - 1 if following else len(self.lines)


def key_place(variant: Variant, output: Output, name: str) -> Place:
    """Where the value stands that an output has for a key."""
    key = variant.pins.keys[name]
    values = (value for value in key.values if as_text(value.typed) == output.config.get(name))
    return Place(key.file, next(values, key.values[0]).line)


def spec_place(text: RecipeText, variant: Variant, output: Output, spec: str, section: str) -> Place:
    """The pin that gave a requirement its version, or else its line in a section such as `host`."""
    name = spec_name(spec)
    key, written = normal_key(name), rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
    for pattern, (language, kind) in _LANGUAGES.items():
        if re.fullmatch(pattern, name):
            key, written = f"{language}_{kind}_version", rf"{written}|{kind}\(\s*['\"]{language}['\"]"
    if key in output.config and output.config[key].split(" ")[0] in spec:
        return key_place(variant, output, key)
    naming_keys = (rf"\{{\{{\s*{re.escape(key)}\b" for key, value in output.config.items() if value == name)
    return text.find(
        *_HEADINGS.get(section, ("requirements:", rf"^\s*{section}:")),
        "|".join([written, *naming_keys]),
        output=output,
    )
