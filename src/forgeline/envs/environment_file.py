"""Read and validate conda's environment.yml."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from forgeline.conda.credentials import redact
from forgeline.envs.definition import EnvironmentDefinition, EnvironmentPaths
from forgeline.envs.pip_section import PipSection, read_pip_section
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions
from forgeline.feedstock.build_machine import implied_cuda
from forgeline.feedstock.selectors import Selectors
from forgeline.findings import Finding
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.model.specs import spec_name
from forgeline.platforms import DEFAULT_PLATFORM, LOCK_GLIBC, PLATFORMS, virtual_packages
from forgeline.rules.env import SELECTOR_IGNORED
from forgeline.util import files
from forgeline.util.text import did_you_mean
from forgeline.util.yaml_files import compose, fields_of, line_of

_MAIN_KEYS = ("channels", "dependencies", "variables")
_SELECTOR = re.compile(r"\s*-[^#]+#\s*\[([^\[\]]+)\][^\[\]]*")
_DEPENDENCIES_FIX = "Write `dependencies:`, and below it one `- package` a line."


def read_environment_file(path: Path, options: MatrixOptions) -> EnvironmentDefinition:
    reader = _EnvironmentFileReader(path, options.platform)
    specs, pip = reader.specs(), reader.pip()
    has_python = any(spec_name(spec) in ("python", "pip") for spec in specs)
    if not specs and not pip.requirements:
        message = f"lists no conda packages under `dependencies` for {options.platform}"
        raise InputError(message, file=files.display_path(path), fix=_DEPENDENCIES_FIX)
    return EnvironmentDefinition(
        location=EnvironmentPaths.of_file(path, options.platform),
        source=path,
        channels=tuple(dict.fromkeys([*options.channels, *reader.channels()])) or DEFAULT_CHANNELS,
        specs=(*specs, "pip") if pip.requirements and not has_python else specs,
        virtual_packages=virtual_packages(options.platform, glibc=LOCK_GLIBC, cuda=implied_cuda(specs)),
        variables=reader.variables(),
        findings=tuple(reader.ignored_selectors()),
        pip=pip,
        specs_in_version_1=reader.specs(selected=False),
    )


def listed_platforms(path: Path) -> list[str]:
    """The platforms that the file lists under `platforms`."""
    return _EnvironmentFileReader(path, DEFAULT_PLATFORM).platforms()


class _EnvironmentFileReader:
    def __init__(self, path: Path, platform: str) -> None:
        self._path = path
        self._selectors = Selectors(platform, platform, {})
        text = files.read_text(path)
        self._lines = text.split("\n")
        self._sections: dict[str, yaml.Node] = {}
        if not isinstance(root := compose(text, path), yaml.MappingNode):
            raise InputError(
                "is not a mapping with a list of `dependencies`",
                file=files.display_path(path),
                fix=_DEPENDENCIES_FIX,
            )
        for key, node in root.value:
            name = self._text(key)
            if name in self._sections:
                raise self._error(f"has `{name}` twice", key, "Join the two.")
            if name not in _MAIN_KEYS and (near := did_you_mean(name, _MAIN_KEYS, cutoff=0.8)):
                raise self._error(f"has the unknown key `{name}`", key, near.strip())
            self._sections[name] = node

    def channels(self) -> list[str]:
        """The channels. A relative folder is relative to the file, not to the working directory."""
        names = (
            os.path.expandvars(self._text(node)) for node in self._items("channels") if self._applies(node)
        )
        beside = self._path.absolute().parent
        return [
            str(beside / name) if name.startswith(".") else name for name in names if name != "nodefaults"
        ]

    def platforms(self) -> list[str]:
        for node in self._items("platforms"):
            if self._text(node) not in PLATFORMS:
                fix = f"{did_you_mean(node.value, PLATFORMS)}Name conda's platforms, such as linux-64."
                raise self._error(f"{node.value} is not a platform", node, fix)
        return list(dict.fromkeys(node.value for node in self._items("platforms")))

    def specs(self, *, selected: bool = True) -> tuple[str, ...]:
        specs = []
        for node in self._items("dependencies"):
            key, value = next(iter(fields_of(node).items())) if len(fields_of(node)) == 1 else ("", node)
            if condition := re.fullmatch(r"sel\((.+)\)", key):
                specs += [self._text(value)] if self._holds(condition[1], node) else []
            elif key != "pip" and (not selected or self._applies(node)):
                specs.append(self._text(node))
        return tuple(" ".join(spec.split()) for spec in specs)

    def pip(self) -> PipSection:
        sections = (fields_of(node).get("pip") for node in self._items("dependencies") if self._applies(node))
        nodes = [node for section in sections for node in _items_of(section) if self._applies(node)]
        return read_pip_section(self._path, [(line_of(node), self._text(node)) for node in nodes])

    def ignored_selectors(self) -> Iterator[Finding]:
        numbers = (n for n, line in enumerate(self._lines, 1) if _SELECTOR.fullmatch(line))
        if "platforms" not in self._sections and (number := next(numbers, None)):
            message = f"`{self._lines[number - 1].strip()}` counts on every platform"
            yield SELECTOR_IGNORED.finding(message, file=files.display_path(self._path), line=number)

    def _applies(self, node: yaml.Node) -> bool:
        found = _SELECTOR.fullmatch(self._lines[line_of(node) - 1])
        return not found or "platforms" not in self._sections or self._holds(found[1], node)

    def _holds(self, condition: str, node: yaml.Node) -> bool:
        try:
            return self._selectors.holds(condition)
        except InputError as error:
            raise self._error(error.message, node, error.fix) from error

    def variables(self) -> dict[str, str]:
        if (section := self._sections.get("variables")) is None or section.value == "":
            return {}
        if not isinstance(section, yaml.MappingNode):
            fix = "Write one `NAME: value` a line, with no `-` before it."
            raise self._error("`variables` must be a mapping of names to values", section, fix)
        for key, node in section.value:
            if not self._text(key).isidentifier():
                fix = "Use letters, digits and underscores."
                raise self._error(f"{key.value!r} is not the name of a variable", key, fix)
            if redact(self._text(node)) != node.value:
                fix = "Set it in your shell instead."
                raise self._error(f"{key.value} holds credentials, which would end up in the lock", node, fix)
        return {key.value: node.value for key, node in section.value}

    def _items(self, name: str) -> list[yaml.Node]:
        return _items_of(self._sections.get(name))

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            fix = "Write a requirement as `- name >=1.0`, with no colon, and check the indentation."
            raise self._error("has a list or mapping where one value belongs", node, fix)
        return str(node.value)

    def _error(self, message: str, node: yaml.Node, fix: str) -> InputError:
        return InputError(message, file=files.display_path(self._path), line=line_of(node), fix=fix)


def _items_of(section: yaml.Node | None) -> list[yaml.Node]:
    nodes = section.value if isinstance(section, yaml.SequenceNode) else [section]
    return [node for node in nodes if node is not None and node.value != ""]
