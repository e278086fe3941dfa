"""Find the variant keys of staging outputs (CEP 41), which rattler-build before 0.64 does not report.

Those releases leave such keys out of the inheriting package's hash, and then list only one of its variants.
So a copy of the recipe is rendered with a *probe* beside each staging output: a package that has the same
sources, requirements and script, and therefore the same keys.
"""

import copy
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import yaml

from forgeline.errors import InputError
from forgeline.model.outputs import Output, normalize_key
from forgeline.util import files
from forgeline.util.yaml_files import fields_of

Entry = Mapping[str, Any]
"""One item of what `--render-only` prints."""

_PROBE = "forgeline-staging-probe-"


def name_of(entry: Entry) -> str:
    """The name of the staging output that it inherits from, if any."""
    return str((entry["recipe"].get("inherits_from") or {}).get("cache_name", ""))


def loses_keys(entry: Entry) -> bool:
    return bool(name_of(entry)) and _builder_version(entry) < (0, 64)


def exports_keys(entry: Entry) -> bool:
    """Whether the builder gives a staging output's script any variant key as a variable."""
    return _builder_version(entry) >= (0, 63, 1)


def is_probe(entry: Entry) -> bool:
    return str(entry["recipe"]["package"]["name"]).startswith(_PROBE)


def ignored_keys(output: Output) -> set[str]:
    """The keys that are meant to stay out of the package's hash."""
    listed = output.recipe["build"].get("variant", {}).get("ignore_keys", ())
    return {*map(normalize_key, listed), *(["python"] if output.noarch == "python" else [])}


def is_mismatched(output: Output, others: Iterable[Output]) -> bool:
    """Whether it was paired with a probe that belongs to another build of the package.

    A key that pins a staging output's requirement is never lost. Where that requirement is conditional, one
    build has the key and one lacks it, and both agree with either probe. The right one has just enough keys.
    """

    def lacks_a_pin(one: Output) -> bool:
        listed = one.parts[0].requirements
        return any(normalize_key(spec) in one.lost_keys for spec in (*listed.build, *listed.host))

    builds = (other for other in others if (other.name, other.version) == (output.name, output.version))
    return output.staging is not None and (
        lacks_a_pin(output)
        or any(set(other.config) < set(output.config) and not lacks_a_pin(other) for other in builds)
    )


@contextmanager
def recipe_with_probes(recipe: Path) -> Iterator[Path]:
    try:
        root = cast(yaml.Node, yaml.compose(files.read_text(recipe), yaml.BaseLoader))  # it rendered
        fields = fields_of(root)
        _add_probes(fields["outputs"], _items(fields.get("source")))
        with tempfile.TemporaryDirectory(prefix="forgeline-") as folder:
            file = Path(folder, recipe.name)
            text = yaml.serialize(root, Dumper=yaml.BaseDumper, width=sys.maxsize, allow_unicode=True)
            file.write_text(text, encoding="utf-8")
            yield file
    except (yaml.YAMLError, InputError) as error:
        cause = error.message if isinstance(error, InputError) else " ".join(str(error).split())
        raise InputError(
            f"the variant keys of its staging outputs cannot be found: {cause}",
            file=files.display_path(recipe),
            fix="Name rattler-build 0.64 or newer in FORGELINE_RATTLER_BUILD.",
        ) from error


def _builder_version(entry: Entry) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", entry["system_tools"]["rattler-build"])[:3]))


def _add_probes(outputs: yaml.Node, common_sources: list[yaml.Node]) -> None:
    for number, section in enumerate(map(fields_of, _items(outputs))):
        if "staging" in section:
            sources = [copy.deepcopy(node) for node in (*common_sources, *_items(section.get("source")))]
            probe = _mapping(
                package=_mapping(name=_scalar(f"{_PROBE}{number}"), version=_scalar("0")),
                inherit=copy.deepcopy(fields_of(section["staging"])["name"]),
                source=yaml.SequenceNode(yaml.BaseDumper.DEFAULT_SEQUENCE_TAG, sources),
                **{key: copy.deepcopy(section[key]) for key in ("requirements", "build") if key in section},
            )
            outputs.value.append(probe)


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    """A recipe may give one item in place of a list."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    return [node] if isinstance(node, yaml.MappingNode) else []


def _mapping(**fields: yaml.Node) -> yaml.Node:
    pairs = [(_scalar(key), value) for key, value in fields.items()]
    return yaml.MappingNode(yaml.BaseDumper.DEFAULT_MAPPING_TAG, pairs)


def _scalar(text: str) -> yaml.Node:
    return yaml.ScalarNode(yaml.BaseDumper.DEFAULT_SCALAR_TAG, text)
