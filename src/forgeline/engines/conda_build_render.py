"""Rendering a meta.yaml with conda-build."""

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from forgeline import files
from forgeline.engines import process, tools
from forgeline.engines.rendered import (
    Output,
    Requirements,
    TestRequirements,
    VariantConfig,
    as_text,
    normal_key,
    pinned,
)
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
    with tempfile.TemporaryDirectory(prefix="forgeline-") as name:
        folder = Path(name)
        settings = {"croot": folder / "work", "platform": system, "arch": processor, "verbose": False}
        request = {
            "job": "render",
            "recipe": recipe.parent,
            "configs": [untyped(config, platform) for config in configs],
            "settings": settings,
        }
        done = process.run(driver_command(request, folder), cwd=folder, env=tools.environment("conda-build"))
        if not (path := folder / "request.answer").exists():
            raise UnavailableError(f"conda-build did not start: {done.stderr.strip()[-500:]}")
        answer = json.loads(path.read_bytes())
    if "error" in answer:
        raise _error(answer["error"], recipe)
    return [
        [_output(entry, set(config), platform) for entry in entries]
        for config, entries in zip(configs, answer["result"], strict=True)
    ]


def _error(message: str, recipe: Path) -> InputError:
    line = re.search(r"\bline (\d+)", message)
    text = " ".join(message.replace(str(recipe), recipe.name).split())
    return InputError(text, file=files.shown(recipe), line=int(line[1]) if line else None)


def _output(entry: Mapping[str, Any], keys: set[str], platform: str) -> Output:
    recipe = entry["recipe"]
    build, test = recipe.get("build") or {}, recipe.get("test") or {}
    used = {normal_key(key): as_text(value) for key, value in entry["config"].items()}
    config = {key: value for key, value in used.items() if key in keys}
    noarch = "generic" if build.get("noarch") is True else build.get("noarch") or ""
    return Output(
        name=entry["name"],
        version=entry["version"],
        build=entry["build"],
        build_number=int(entry["build_number"] or 0),
        subdir="noarch" if noarch else platform,
        noarch=noarch,
        track_features=_specs(build.get("track_features")),
        config=config,
        requirements=_requirements(recipe.get("requirements") or {}, build, config),
        tests=(TestRequirements(run=_specs(test.get("requires"))),) if test else (),
        recipe=recipe,
    )


def _requirements(listed: Any, build: Mapping[str, Any], config: Mapping[str, str]) -> Requirements:
    listed = {"run": listed} if isinstance(listed, list) else listed
    exports = build.get("run_exports") or {}
    exports = exports if isinstance(exports, dict) else {"weak": exports}
    return Requirements(
        build=tuple(pinned(spec, config) for spec in _specs(listed.get("build"))),
        host=tuple(pinned(spec, config) for spec in _specs(listed.get("host"))),
        run=_specs(listed.get("run")),
        constraints=_specs(listed.get("run_constrained")),
        run_exports={kind: _specs(specs) for kind, specs in exports.items()},
        ignore_run_exports=_specs(build.get("ignore_run_exports")),
        ignore_run_exports_from=_specs(build.get("ignore_run_exports_from")),
    )


def _specs(listed: Any) -> tuple[str, ...]:
    items = [listed] if isinstance(listed, str) else listed or ()
    return tuple(" ".join(str(item).split()) for item in items if item)
