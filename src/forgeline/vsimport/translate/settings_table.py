"""Look up Visual Studio's settings in settings_table.toml."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from forgeline.vsimport.msbuild import VsSettings
from forgeline.vsimport.outcomes import OutcomeLog, TrackedSetting

_NO_SWITCH = ("", "false", "default", "notset", "inheritfromhost", "inheritfromproject")


def read_switches(
    tool: str, settings: VsSettings, log: OutcomeLog
) -> Iterator[tuple[TrackedSetting, list[str]]]:
    """Yield each of a tool's settings that maps to command-line switches, with those switches."""
    for name, written in _load_table()["switches"][tool].items():
        value, choices = settings[name], _lower_keys(written)
        setting, choice = log.track(value), value.text.lower()
        switch = choices.get(choice, "" if choice in _NO_SWITCH else choices.get("*"))
        if switch is None:
            setting.mark_needs_person("this choice is not known")
        elif switch:
            yield setting, [word.replace("{}", value.text) for word in switch.split()]
        else:
            setting.mark_translated("needs no option")


def reason_to_drop(setting: str) -> str | None:
    return _reasons("dropped").get(setting.lower())


def reason_to_drop_tool(tool: str) -> str | None:
    return _reasons("dropped_tools").get(tool.lower())


def reason_to_need_person(setting: str) -> str | None:
    return _lower_keys(_load_table()["needs_person"]).get(setting.lower())


@cache
def _load_table() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("settings_table.toml").read_text(encoding="utf-8"))


@cache
def _reasons(section: str) -> dict[str, str]:
    return {
        name.lower(): reason for reason, names in _load_table()[section].items() for name in names.split()
    }


def _lower_keys(table: Mapping[str, str]) -> dict[str, str]:
    return {key.lower(): value for key, value in table.items()}
