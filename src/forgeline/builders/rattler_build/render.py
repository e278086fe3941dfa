"""Render a recipe.yaml with rattler-build, and convert the result to `Output`s."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from forgeline.builders import tools
from forgeline.builders.rattler_build import staging
from forgeline.builders.rattler_build.staging import Entry
from forgeline.builders.render_cache import cached_render
from forgeline.errors import InputError
from forgeline.model.outputs import (
    BuildScript,
    DynamicPin,
    Output,
    Requirements,
    TestRequirements,
    VariantConfig,
    apply_pin,
    as_text,
    normalize_key,
)
from forgeline.model.pins import Pins
from forgeline.platforms import system_of
from forgeline.util import files, process

PLAIN_LOG = ("--log-style", "plain", "--color", "never", "--wrap-log-lines", "false")


def recipe_arguments(
    recipe: Path, config: VariantConfig, folder: Path, *, platform: str, build_platform: str
) -> list[str | Path]:
    """Arguments that make rattler-build use this configuration, written into `folder`, and no other."""
    variant_file = folder / "variants.yaml"
    variant_file.write_text(json.dumps(config, indent=1, ensure_ascii=False), encoding="utf-8")
    return [
        *("--recipe", recipe, "--ignore-recipe-variants", "--variant-config", variant_file),
        *("--target-platform", platform, "--build-platform", build_platform),
    ]


def render(recipe: Path, pins: Pins, *, platform: str, build_platform: str) -> list[Output]:
    """Every output of every variant that the recipe does not skip."""
    render_once = partial(_render_once, recipe, platform=platform, build_platform=build_platform)
    entries, keys = _all_entries(pins, render_once), set(pins.keys)
    if not any(map(staging.loses_keys, entries)):
        return [read_output(entry, keys) for entry in entries]
    probes = list(filter(staging.is_probe, render_once(pins.config, with_probes=True)))
    return _with_lost_keys(entries, probes, pins)


def _with_lost_keys(entries: Sequence[Entry], probes: Sequence[Entry], pins: Pins) -> list[Output]:
    """Each entry once for every variant of its staging output."""
    keys, both = set(pins.keys), [*entries, *probes]
    outputs: list[dict[str, Output]] = [{} for _ in entries]
    for _, found in pins.matching([_config(entry, keys) for entry in both]):
        probe_of = {staging.name_of(both[i]): both[i] for i in found if i >= len(entries)}
        paired = {
            i: read_output(both[i], keys, probe_of.get(staging.name_of(both[i])))
            for i in found
            if i < len(entries)
        }
        for index, output in paired.items():
            if not staging.is_mismatched(output, paired.values()):
                outputs[index].setdefault(repr(output.config), output)
    return [output for of_entry in outputs for output in of_entry.values()]


def _all_entries(pins: Pins, render_once: Callable[[VariantConfig], list[Entry]]) -> list[Entry]:
    """Of several outputs with one file name, rattler-build lists only one. This asks for the others."""
    keys = set(pins.keys)
    entries: list[Entry] = []
    known: dict[str, dict[tuple[str, ...], set[tuple[str, ...]]]] = defaultdict(lambda: defaultdict(set))

    def is_known(entry: Entry) -> bool:
        config = _config(entry, keys)
        return tuple(config.values()) in known[_name(entry)][tuple(config)]

    def add(new: Sequence[Entry]) -> None:
        entries.extend(new)
        for entry in new:
            config = _config(entry, keys)
            known[_name(entry)][tuple(config)].add(tuple(config.values()))

    add(render_once(pins.config))
    without_hash = [e for e in entries if not re.search(r"[0-9a-f]{7}", e["recipe"]["build"]["string"])]
    for name, used in dict.fromkeys((_name(entry), tuple(_config(entry, keys))) for entry in without_hash):
        for chosen in pins.combinations(used):
            if not any(tuple(map(chosen.get, names)) in rows for names, rows in known[name].items()):
                add([entry for entry in render_once(pins.narrowed(chosen).config) if not is_known(entry)])
    return entries


def _render_once(
    recipe: Path, config: VariantConfig, *, platform: str, build_platform: str, with_probes: bool = False
) -> list[Entry]:
    def run() -> Any:
        with staging.recipe_with_probes(recipe) if with_probes else nullcontext(recipe) as file:
            return _run_render(file, config, platform=platform, build_platform=build_platform)

    request = (config, platform, build_platform, *(["with probes"] if with_probes else []))
    entries = cached_render(run, recipe, request=request, tool=tools.executable("rattler-build"))
    return list(_resolve_exact_pins(entries))


def _resolve_exact_pins(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Tie each output to the builds of the siblings that it pins exactly, which are listed before it.

    Its `variant` names such a build in place of that build's keys, and its `subpackages` may name another.
    """
    builds: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        configuration, own, through_pins = entry["build_configuration"], {}, dict[str, object]()
        siblings = dict(configuration["subpackages"])
        for key, value in configuration["variant"].items():
            if pinned := builds.get((normalize_key(key), str(value))):
                version, _, build = value.partition(" ")
                siblings[_name(pinned)] = {"version": version, "build_string": build}
                through_pins |= pinned["through_pins"] | pinned["build_configuration"]["variant"]
            else:
                own[key] = value
        configuration = {**configuration, "variant": own, "subpackages": siblings}
        resolved = {**entry, "build_configuration": configuration, "through_pins": through_pins}
        build = f"{entry['recipe']['package']['version']} {entry['recipe']['build']['string']}"
        builds[normalize_key(_name(entry)), build] = resolved
        yield resolved


def _run_render(recipe: Path, config: VariantConfig, *, platform: str, build_platform: str) -> Any:
    with tempfile.TemporaryDirectory(prefix="forgeline-") as name:
        folder = Path(name)
        arguments = recipe_arguments(recipe, config, folder, platform=platform, build_platform=build_platform)
        done = process.run(
            [tools.executable("rattler-build"), "build", "--render-only", *PLAIN_LOG, *arguments],
            cwd=folder,
            env=tools.environment("rattler-build") | {"NO_COLOR": "1", "COLUMNS": "1000"},
        )
    if done.status:
        raise _error(done.stderr, recipe)
    return json.loads(done.stdout or "[]")


def _error(stderr: str, recipe: Path) -> InputError:
    """Reduce rattler-build's error diagram to a message and a line number."""
    report = stderr[max(stderr.rfind("Error:"), 0) :].removeprefix("Error:")
    place = re.search(r"╭─\[.*:(\d+):\d+\]", report)
    report, _, advice = report.partition("help:")
    drawing = re.compile(r"\s*(\d+ │|╭─|╰─+$|·[\s─┬│▲]*$)")
    lines = [
        re.sub(r"^[\s\u00d7│·╰├─▶]+", "", line) for line in report.splitlines() if not drawing.match(line)
    ]
    causes = [line for line in lines if line and not line.startswith("Failed to ")] or lines
    distinct = dict.fromkeys(causes)
    message = " ".join(line for line in distinct if not any(line in c and line != c for c in distinct))
    number = int(place[1]) if place else None
    if found := re.search(r"YAML: (\d+):\d+: (.*)", message):
        number, message = int(found[1]), f"is not valid YAML: {found[2]}"
        advice = (
            "The file has a no-break space: type a plain one." if "\u00a0" in files.read_text(recipe) else ""
        )
    elif number and "undefined value" in message:
        written = "".join(files.read_text(recipe).split("\n")[number - 1 : number]).strip()
        message = f"a name is undefined in `{written}`"
        advice = "In a recipe.yaml, PKG_HASH is `hash`." if "PKG_HASH" in written else advice
    return InputError(
        message.strip() or "rattler-build cannot render it",
        fix=" ".join(advice.split()),
        file=files.display_path(recipe),
        line=number,
    )


def read_output(entry: Entry, keys: set[str], probe: Entry | None = None) -> Output:
    """`keys` are those of the variant file. `probe` is the staging output, where the builder loses keys."""
    recipe, configuration = entry["recipe"], entry["build_configuration"]
    build, name, config = recipe["build"], _name(entry), _config(entry, keys)
    siblings, own = configuration["subpackages"], _own_config(entry, keys)
    script = _script(build.get("script"), configuration["build_platform"]["platform"])
    lowered = abs(build.get("variant", {}).get("down_prioritize_variant") or 0)
    output = Output(
        name=name,
        version=str(recipe["package"]["version"]),
        build=build["string"],
        build_number=build.get("number") or 0,
        subdir=configuration["target_platform"],
        noarch=build.get("noarch") or "",
        track_features=tuple(f"{name}-p-{step}" for step in range(lowered)),
        config=config,
        requirements=_requirements(recipe, own, siblings),
        tests=tuple(
            _test(test, siblings) for test in recipe.get("tests", ()) if "package_contents" not in test
        ),
        scripts=(replace(script, exported_keys=own),),
        recipe=recipe,
    )
    if not staging.name_of(entry):
        return output
    return _with_staging(output, entry, probe or entry, keys)


def _with_staging(output: Output, entry: Entry, source: Entry, keys: set[str]) -> Output:
    """Add the staging output as it is rendered in `source`, whose keys it has."""
    own, used = _own_config(entry, keys), _own_config(source, keys)
    configuration, caches = entry["build_configuration"], source["recipe"]["staging_caches"]
    section = next(cache for cache in caches if cache["name"] == staging.name_of(entry))
    script = _script(section.get("build", {}).get("script"), configuration["build_platform"]["platform"])
    lost = {key: used[key] for key in used if key not in {*own, *staging.ignored_keys(output)}}
    return replace(
        output,
        config=dict(sorted({**output.config, **lost}.items())),
        staging=Output(
            name=section["name"],
            version="",
            build="",
            build_number=0,
            subdir=configuration["host_platform"]["platform"],
            config=used,
            requirements=_requirements(section, own, configuration["subpackages"]),
            scripts=(replace(script, exported_keys=own if staging.exports_keys(entry) else {}),),
            recipe={"context": output.recipe.get("context", {}), **section},
        ),
        inherits_run_exports=output.recipe["inherits_from"].get("inherit_run_exports", True),
        lost_keys=tuple(lost),
        recipe={**output.recipe, "staging_caches": caches},
    )


def _name(entry: Entry) -> str:
    return str(entry["recipe"]["package"]["name"])


def _config(entry: Entry, keys: set[str]) -> dict[str, str]:
    """Its own keys, and those of the siblings that it pins exactly."""
    return dict(sorted((_among(entry.get("through_pins", {}), keys) | _own_config(entry, keys)).items()))


def _own_config(entry: Entry, keys: set[str]) -> dict[str, str]:
    return _among(entry["build_configuration"]["variant"], keys)


def _among(variant: Mapping[str, object], keys: set[str]) -> dict[str, str]:
    return {name: as_text(value) for key, value in variant.items() if (name := normalize_key(key)) in keys}


def _script(script: Any, platform: str) -> BuildScript:
    fields = script if isinstance(script, dict) else {"content": script}
    content, suffix = fields.get("content") or "", system_of(platform).script_suffix
    text = content if isinstance(content, str) else "\n".join(content)
    file = fields.get("file") or (
        text if re.fullmatch(r"\S+\.(sh|bat|py|nu)", text) else "" if text else "build"
    )
    file += suffix if file and not Path(file).suffix else ""
    language = fields.get("interpreter") or Path(file).suffix or suffix
    return BuildScript(
        text="" if file else text,
        file=file,
        is_bash=language in ("bash", ".sh"),
        env={name: as_text(value) for name, value in fields.get("env", {}).items()},
    )


def _requirements(
    recipe: Mapping[str, Any], config: Mapping[str, str], siblings: Mapping[str, Any]
) -> Requirements:
    own = recipe.get("requirements", {})
    ignored = own.get("ignore_run_exports", {})

    def to_build_with(environment: str) -> tuple[str, ...]:
        specs = _specs(own.get(environment, ()), siblings)
        return tuple(dict.fromkeys(apply_pin(spec, config) for spec in specs))

    run = own.get("run", ())
    return Requirements(
        build=to_build_with("build"),
        host=to_build_with("host"),
        run=_specs(run, siblings),
        constraints=_specs(own.get("run_constraints", ()), siblings),
        compatible=tuple(_pin(item["pin_compatible"]) for item in run if _is(item, "pin_compatible")),
        run_exports={
            kind.replace("constraints", "constrains"): _specs(items, siblings)
            for kind, items in own.get("run_exports", {}).items()
        },
        ignore_run_exports=tuple(ignored.get("by_name", ())),
        ignore_run_exports_from=tuple(ignored.get("from_package", ())),
    )


def _test(test: Mapping[str, Any], siblings: Mapping[str, Any]) -> TestRequirements:
    listed = test.get("requirements", {})
    return TestRequirements(
        run=_specs(listed.get("run", ()), siblings), build=_specs(listed.get("build", ()), siblings)
    )


def _specs(items: Iterable[Any], siblings: Mapping[str, Any]) -> tuple[str, ...]:
    specs = []
    for item in items:
        if isinstance(item, str):
            specs.append(item)
        elif _is(item, "pin_subpackage"):
            pin = _pin(item["pin_subpackage"])
            sibling = siblings.get(pin.name)
            specs.append(pin.spec(str(sibling["version"]), sibling["build_string"]) if sibling else pin.name)
    return tuple(specs)


def _is(item: object, kind: str) -> bool:
    return isinstance(item, dict) and kind in item


def _pin(fields: Mapping[str, Any]) -> DynamicPin:
    return DynamicPin(
        name=fields["name"],
        lower=fields.get("lower_bound"),
        upper=fields.get("upper_bound"),
        exact=fields.get("exact", False),
        build=fields.get("build"),
    )
