"""The `$(Name)` macros of a .vcproj. They have no functions, and may be used before they are defined."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from forgeline.vsimport.msbuild.functions import check_length
from forgeline.vsimport.msbuild.model import Place, Settings, Value
from forgeline.vsimport.msbuild.properties import Properties

_MACRO = re.compile(r"\$\((\w+)\)")
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Macros:
    properties: Properties
    place: Place
    """Takes the blame for a value that has no place of its own."""
    of_file: Mapping[str, str] = field(default_factory=dict)
    """Those of the file being built, such as InputName, by lower-case name."""

    def expand(self, text: str, place: Place | None) -> str:
        with (place or self.place).blamed():
            for _ in range(_MAX_DEPTH):
                pieces = _MACRO.split(text)
                if len(pieces) == 1:
                    return self.properties.spend(text)
                pieces[1::2] = [self._read(name) or "" for name in pieces[1::2]]
                check_length(sum(map(len, pieces)))
                text = "".join(pieces)
            raise ValueError("macros refer to each other in a circle")

    def settings(self, values: Mapping[str, Value]) -> Settings:
        return Settings({name: self._with_history(value) for name, value in values.items()})

    def _with_history(self, value: Value) -> Value:
        done = None
        for step in reversed(list(value.history())):
            unset = tuple(name for name in _MACRO.findall(step.escaped) if self._read(name) is None)
            done = replace(step, escaped=self.expand(step.escaped, step.place), unset=unset, previous=done)
        return done or value

    def _read(self, name: str) -> str | None:
        return self.of_file.get(name.lower()) or self.properties.read(name)
