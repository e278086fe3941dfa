"""Read and validate conda's environment.yml."""

import os
from pathlib import Path

import yaml

from forgeline.conda.credentials import redact
from forgeline.envs.definition import EnvironmentDefinition, EnvironmentPaths
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions
from forgeline.feedstock.build_machine import implied_cuda
from forgeline.findings import Finding
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.platforms import LOCK_GLIBC, virtual_packages
from forgeline.rules.env import PIP_NOT_LOCKED
from forgeline.util import files
from forgeline.util.text import did_you_mean
from forgeline.util.yaml_files import compose, line_of

_READ = ("channels", "dependencies", "variables")
_LIST_THEM = "Write `dependencies:`, and below it one `- package` a line."


def read_environment_file(path: Path, options: MatrixOptions) -> EnvironmentDefinition:
    reader = _EnvironmentFileReader(path)
    specs, findings = reader.dependencies()
    return EnvironmentDefinition(
        location=EnvironmentPaths.of_file(path, options.platform),
        source=path,
        channels=tuple(dict.fromkeys([*options.channels, *reader.channels()])) or DEFAULT_CHANNELS,
        specs=specs,
        virtual_packages=virtual_packages(options.platform, glibc=LOCK_GLIBC, cuda=implied_cuda(specs)),
        variables=reader.variables(),
        findings=findings,
    )


class _EnvironmentFileReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._sections: dict[str, yaml.Node] = {}
        if not isinstance(root := compose(files.read_text(path), path), yaml.MappingNode):
            raise InputError(
                "is not a mapping with a list of `dependencies`",
                file=files.display_path(path),
                fix=_LIST_THEM,
            )
        for key, node in root.value:
            name = self._text(key)
            if name in self._sections:
                raise self._error(f"has `{name}` twice", key, "Join the two.")
            if name not in _READ and (near := did_you_mean(name, _READ, cutoff=0.8)):
                raise self._error(f"has the unknown key `{name}`", key, near.strip())
            self._sections[name] = node

    def channels(self) -> list[str]:
        """The channels. A relative folder is relative to the file, not to the working directory."""
        names = (os.path.expandvars(self._text(node)) for node in self._items("channels"))
        beside = self._path.absolute().parent
        return [
            str(beside / name) if name.startswith(".") else name for name in names if name != "nodefaults"
        ]

    def dependencies(self) -> tuple[tuple[str, ...], tuple[Finding, ...]]:
        specs, findings = [], []
        for node in self._items("dependencies"):
            if isinstance(node, yaml.MappingNode) and [key.value for key, _ in node.value] == ["pip"]:
                file, line = files.display_path(self._path), line_of(node)
                findings.append(PIP_NOT_LOCKED.finding("its pip section is left out", file=file, line=line))
            else:
                specs.append(" ".join(self._text(node).split()))
        if not specs:
            message = "lists no conda packages under `dependencies`"
            raise InputError(message, file=files.display_path(self._path), fix=_LIST_THEM)
        return tuple(specs), tuple(findings)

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
        section = self._sections.get(name)
        nodes = section.value if isinstance(section, yaml.SequenceNode) else [section]
        return [node for node in nodes if node is not None and node.value != ""]

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            fix = "Write a requirement as `- name >=1.0`, with no colon, and check the indentation."
            raise self._error("has a list or mapping where one value belongs", node, fix)
        return str(node.value)

    def _error(self, message: str, node: yaml.Node, fix: str) -> InputError:
        return InputError(message, file=files.display_path(self._path), line=line_of(node), fix=fix)
