"""Rendering a recipe.yaml with rattler-build."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from forgeline import files
from forgeline.engines import process, tools
from forgeline.engines.rattler_build_outputs import read_output
from forgeline.engines.render_cache import remembered
from forgeline.engines.rendered import (
    Output,
    VariantConfig,
)
from forgeline.errors import InputError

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


def render(recipe: Path, config: VariantConfig, *, platform: str, build_platform: str) -> list[Output]:
    """Every output of every variant that the recipe does not skip."""
    entries = remembered(
        lambda: _ask(recipe, config, platform=platform, build_platform=build_platform),
        recipe,
        request=(config, platform, build_platform),
        tool=tools.executable("rattler-build"),
    )
    return [read_output(entry, set(config)) for entry in entries]


def _ask(recipe: Path, config: VariantConfig, *, platform: str, build_platform: str) -> Any:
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
    """Reduce the drawing that rattler-build makes of an error to its words and its line."""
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
        file=files.shown(recipe),
        line=number,
    )
