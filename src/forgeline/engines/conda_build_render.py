"""Rendering a meta.yaml with conda-build."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from forgeline import files
from forgeline.engines import process, tools
from forgeline.engines.conda_build_outputs import read_outputs
from forgeline.engines.render_cache import remembered
from forgeline.engines.rendered import Output, VariantConfig, as_text
from forgeline.errors import InputError, UnavailableError

_DRIVER = Path(__file__).with_name("conda_build_driver.py")


def driver_command(request: Mapping[str, object], folder: Path) -> list[str | Path]:
    """The command that has conda-build carry out a request, which is written into `folder`."""
    path = folder / "request.json"
    path.write_text(json.dumps(request, default=str), encoding="utf-8")
    return [tools.executable("conda-build", "python"), "-I", "-u", _DRIVER, path]


def untyped(config: VariantConfig, platform: str) -> VariantConfig:
    """conda-build reads every value of a variant file as text, and takes the platform from there."""
    lists = {
        key: [as_text(item) if isinstance(item, int) else item for item in value]
        for key, value in config.items()
        if isinstance(value, list)
    }
    return {**config, **lists, "target_platform": [platform]}


def render(
    recipe: Path, configs: Sequence[VariantConfig], *, platform: str, build_platform: str
) -> list[list[Output]]:
    """For each configuration, the outputs that the recipe does not skip. One process serves them all."""
    system, _, processor = build_platform.partition("-")
    request = {
        "job": "render",
        "recipe": recipe.parent,
        "configs": [untyped(config, platform) for config in configs],
        "settings": {"croot": "work", "platform": system, "arch": processor, "verbose": False},
    }
    tool = tools.executable("conda-build")
    result = remembered(
        lambda: _ask(request, recipe), recipe, request=(request, files.sha256(_DRIVER)), tool=tool
    )
    return [
        read_outputs(builds, result["pins"], set(config), platform)
        for config, builds in zip(configs, result["builds"], strict=True)
    ]


def _ask(request: Mapping[str, object], recipe: Path) -> Any:
    with tempfile.TemporaryDirectory(prefix="forgeline-") as name:
        folder = Path(name)
        done = process.run(driver_command(request, folder), cwd=folder, env=tools.environment("conda-build"))
        if not (path := folder / "request.answer").exists():
            fix = "Check FORGELINE_CONDA_BUILD if you set it. `forgeline clean tools` has it installed anew."
            raise UnavailableError(f"conda-build did not start: {done.stderr.strip()[-500:]}", fix=fix)
        answer = json.loads(path.read_bytes())
    if "error" in answer:
        raise _error(answer["error"], recipe)
    return answer["result"]


def _error(message: str, recipe: Path) -> InputError:
    message = " ".join(message.replace(str(recipe), recipe.name).split())
    if undefined := re.search(r"variables remain \(\['(\w+)|'(\w+)' is undefined", message):
        message = f"`{undefined[1] or undefined[2]}` is undefined"
    return InputError(message, file=files.shown(recipe), line=_line_of(message, files.read_text(recipe)))


def _line_of(message: str, text: str) -> int | None:
    """conda-build gives a line's number, or its text, or nothing."""
    if numbered := re.search(r"\bline (\d+)", message):
        return int(numbered[1])
    if quoted := re.search(r"`(.+)`", message):
        found = re.search(rf"(?m)^[^#\n]*(?<!\w){re.escape(quoted[1])}(?!\w)", text)
        return text.count("\n", 0, found.start()) + 1 if found else None
    import jinja2  # late, since only a faulty recipe needs it

    try:
        jinja2.Environment().parse(text)
    except jinja2.TemplateSyntaxError as error:
        return error.lineno
    return None
