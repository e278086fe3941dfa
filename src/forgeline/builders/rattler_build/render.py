"""Render a recipe.yaml with rattler-build, and convert the result to `Output`s."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from forgeline.builders import tools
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
    """Every output of every variant that the recipe does not skip.

    Of several outputs with one file name, rattler-build lists only one. The others are asked for one by one.
    """
    render_once = partial(_render_once, recipe, platform=platform, build_platform=build_platform)
    outputs = render_once(pins.config)
    without_hash = [output for output in outputs if not re.search(r"[0-9a-f]{7}", output.build)]
    for name, keys in dict.fromkeys((output.name, tuple(output.config)) for output in without_hash):
        for chosen in pins.combinations(keys):
            if not any(o.name == name and o.config.items() <= chosen.items() for o in outputs):
                known = [(output.name, output.config) for output in outputs]
                outputs += [
                    o for o in render_once(pins.narrowed(chosen).config) if (o.name, o.config) not in known
                ]
    return outputs


def _render_once(recipe: Path, config: VariantConfig, *, platform: str, build_platform: str) -> list[Output]:
    entries = cached_render(
        lambda: _run_render(recipe, config, platform=platform, build_platform=build_platform),
        recipe,
        request=(config, platform, build_platform),
        tool=tools.executable("rattler-build"),
    )
    return [read_output(entry, set(config)) for entry in entries]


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


def read_output(entry: Mapping[str, Any], keys: set[str]) -> Output:
    """`entry` is one item of `--render-only`, and `keys` are those of the variant file."""
    recipe, configuration = entry["recipe"], entry["build_configuration"]
    build, name = recipe["build"], recipe["package"]["name"]
    used = {normalize_key(key): as_text(value) for key, value in configuration["variant"].items()}
    config = {key: value for key, value in used.items() if key in keys}
    siblings = configuration["subpackages"]
    lowered = abs(build.get("variant", {}).get("down_prioritize_variant") or 0)
    return Output(
        name=name,
        version=str(recipe["package"]["version"]),
        build=build["string"],
        build_number=build.get("number") or 0,
        subdir=configuration["target_platform"],
        noarch=build.get("noarch") or "",
        track_features=tuple(f"{name}-p-{step}" for step in range(lowered)),
        config=config,
        requirements=_requirements(recipe, config, siblings),
        tests=tuple(
            _test(test, siblings) for test in recipe.get("tests", ()) if "package_contents" not in test
        ),
        scripts=tuple(
            _script(part.get("build", {}).get("script"), configuration["build_platform"]["platform"])
            for part in (*recipe.get("staging_caches", ()), recipe)
        ),
        recipe=recipe,
    )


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
    # What a staging output builds with is needed as well, and its run_exports are inherited.
    sections = [own, *(cache.get("requirements", {}) for cache in recipe.get("staging_caches", ()))]

    def to_build_with(environment: str) -> tuple[str, ...]:
        specs = (spec for section in sections for spec in _specs(section.get(environment, ()), siblings))
        return tuple(dict.fromkeys(apply_pin(spec, config) for spec in specs))

    def ignored(kind: str) -> tuple[str, ...]:
        return tuple(name for part in sections for name in part.get("ignore_run_exports", {}).get(kind, ()))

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
        ignore_run_exports=ignored("by_name"),
        ignore_run_exports_from=ignored("from_package"),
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
