"""Compare what two variants' recipes say besides requirements and sources: scripts, tests, settings, pins."""

import re
from collections.abc import Collection, Iterator, Mapping

from forgeline.diff.lines import changed_lines
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.compare import Change
from forgeline.feedstock.variant_ids import CI_KEYS
from forgeline.model.flavors import flavor_of
from forgeline.model.outputs import as_text, normalize_key

_TESTS = ("test", "tests")
_ELSEWHERE = re.compile(
    r"package|source|requirements|outputs|extra|context|schema_version|script|staging|inherit|name|version"
    r"|build\.(number|string|script|noarch|track_features|run_exports|ignore_run_exports\w*|skip)"
    r"|build\.variant\.down_prioritize_variant"
)
_TOOLCHAIN_KEY = re.compile(r"\w+_(compiler|stdlib)(_version)?")


def setting_changes(old: Variant, new: Variant) -> Iterator[Change]:
    """Of the packages that both have. The two recipe formats spell all this differently."""
    before, after = _lines_of(old), _lines_of(new)
    for package in after if old.recipe.builder.name == new.recipe.builder.name else ():
        for section in before[package] | after[package] if package in before else ():
            if lines := changed_lines(before[package].get(section, []), after[package].get(section, [])):
                yield Change(
                    package=package,
                    section=section,
                    name="",
                    before=lines[0],
                    after=lines[1],
                    variants=(new.id,),
                )


def pin_changes(old: Variant, new: Variant, reported: Collection[str]) -> Iterator[Change]:
    """The variant keys whose new value shows in no requirement, such as those that only a script reads."""
    names = set(map(normalize_key, reported))
    for key in dict.fromkeys([*(key for key in new.config if key in old.config), *CI_KEYS]):
        was, now = (side.config.get(key) or ", ".join(side.pins.texts(key)) for side in (old, new))
        is_reported = key in names or (_TOOLCHAIN_KEY.fullmatch(key) and reported)
        if was and now and was != now and not is_reported:
            yield Change(
                package=new.recipe.name, section="pin", name=key, before=was, after=now, variants=(new.id,)
            )


def _lines_of(variant: Variant) -> dict[str, dict[str, list[str]]]:
    """By package and section. Of several builds of a package, as for each Python, the last counts."""
    found: dict[str, dict[str, list[str]]] = {}
    for part in variant.parts:
        found[part.name] = {}
        for section, line in _lines(part):
            plain = line.replace(str(variant.recipe.folder), "$RECIPE_DIR")
            found[part.name].setdefault(section, []).append(re.sub(r"h[0-9a-f]{7}(_\d+)?\b", "HASH", plain))
    return found


def _lines(part: Output) -> Iterator[tuple[str, str]]:
    yield "build string", flavor_of(part.build)
    for script in part.scripts:
        yield from (("script", line) for line in script.text.splitlines())
        yield from [("script", f"file: {script.file}")] if script.file else ()
        yield from (("script", f"env.{name}: {value}") for name, value in script.env.items())
    for key, value in part.recipe.items():
        if key in _TESTS:
            yield from (("tests", line) for line in _flattened(value, ""))
        else:
            yield from (("settings", line) for line in _flattened(value, key, skip=_ELSEWHERE))


def _flattened(node: object, path: str, skip: re.Pattern[str] | None = None) -> Iterator[str]:
    """`about.license: MIT`, for each line of each value."""
    if skip and skip.fullmatch(path):
        return
    if isinstance(node, Mapping):
        for key, value in sorted(node.items()):
            yield from _flattened(value, f"{path}.{key}".lstrip("."), skip)
    elif isinstance(node, list):
        for item in node:
            yield from _flattened(item, path, skip)
    elif node is not None:
        yield from (f"{path}: {line}" for line in as_text(node).splitlines())
