"""Render a meta.yaml with conda-build, and convert the result to `Output`s."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from forgeline.builders import tools
from forgeline.builders.render_cache import cached_render
from forgeline.errors import InputError, UnavailableError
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
from forgeline.platforms import system_of
from forgeline.util import files, process

_DRIVER = Path(__file__).with_name("driver.py")


def driver_command(request: Mapping[str, object], folder: Path) -> list[str | Path]:
    """Write a request for driver.py into `folder`, and return the command that runs it."""
    path = folder / "request.json"
    path.write_text(json.dumps(request, default=str), encoding="utf-8")
    return [tools.executable("conda-build", "python"), "-I", "-u", _DRIVER, path]


def as_strings(config: VariantConfig, platform: str) -> VariantConfig:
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
        "configs": [as_strings(config, platform) for config in configs],
        "settings": {"croot": "work", "platform": system, "arch": processor, "verbose": False},
    }
    tool = tools.executable("conda-build")
    result = cached_render(
        lambda: _run_render(request, recipe), recipe, request=(request, files.sha256(_DRIVER)), tool=tool
    )
    return [
        read_outputs(builds, result["pins"], config, platform)
        for config, builds in zip(configs, result["builds"], strict=True)
    ]


def _run_render(request: Mapping[str, object], recipe: Path) -> Any:
    with tempfile.TemporaryDirectory(prefix="forgeline-") as name:
        folder = Path(name)
        done = process.run(driver_command(request, folder), cwd=folder, env=tools.environment("conda-build"))
        if not (path := folder / "request.answer").exists():
            fix = "Check FORGELINE_CONDA_BUILD if you set it. `forgeline clean tools` reinstalls it."
            raise UnavailableError(f"conda-build did not start: {done.stderr.strip()[-500:]}", fix=fix)
        answer = json.loads(path.read_bytes())
    if "error" in answer:
        raise _error(answer["error"], recipe)
    return answer["result"]


def _error(message: str, recipe: Path) -> InputError:
    message = " ".join(message.replace(str(recipe), recipe.name).split())
    if undefined := re.search(r"variables remain \(\['(\w+)|'(\w+)' is undefined", message):
        message = f"`{undefined[1] or undefined[2]}` is undefined"
    return InputError(
        message, file=files.display_path(recipe), line=_line_of(message, files.read_text(recipe))
    )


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
    except RecursionError:
        pass
    return None


_MARKED = re.compile(r"\S+ 0\.pin\.(\d+)(?:\.\*)?(.*)")

Entry = Mapping[str, Any]


def read_outputs(
    builds: Iterable[Entry], pins: Sequence[Entry], keys: VariantConfig, platform: str
) -> list[Output]:
    """`builds` are the top-level variants, and `pins` the calls that the driver left marks for."""
    outputs = []
    for build in builds:
        reader = _OutputReader(build, pins, keys, platform)
        shared = reader.output(build["shared"]) if build["shared"] else None
        outputs += [replace(reader.output(entry), shared_build=shared) for entry in build["outputs"]]
    places = {name: place for place, name in enumerate(dict.fromkeys(output.name for output in outputs))}
    return sorted(outputs, key=lambda output: (places[output.name], output.build))  # its order is random


class _OutputReader:
    def __init__(self, build: Entry, pins: Sequence[Entry], keys: VariantConfig, platform: str) -> None:
        self._siblings, self._pins, self._keys, self._platform = build["outputs"], pins, keys, platform

    def output(self, entry: Entry) -> Output:
        build, test = entry["recipe"].get("build") or {}, entry["recipe"].get("test") or {}
        used = {normalize_key(key): as_text(value) for key, value in entry["config"].items()}
        config = {key: _lower_if_boolean(used[key]) for key in sorted(used) if key in self._keys}
        noarch = "generic" if build.get("noarch") is True else build.get("noarch") or ""
        return Output(
            name=entry["name"],
            version=entry["version"],
            build=entry["build"],
            build_number=int(entry["build_number"] or 0),
            subdir="noarch" if noarch else self._platform,
            noarch=noarch,
            track_features=tuple(re.findall(r"[^\s,]+", " ".join(_texts(build.get("track_features"))))),
            config=config,
            requirements=self._requirements(entry, build, config),
            tests=(TestRequirements(run=self._specs(test.get("requires"), entry)),) if test else (),
            scripts=tuple(self._scripts(entry, build)),
            recipe=entry["recipe"],
        )

    def _requirements(self, entry: Entry, build: Entry, config: Mapping[str, str]) -> Requirements:
        listed = entry["recipe"].get("requirements") or {}
        listed = {"run": listed} if isinstance(listed, list) else listed
        exports = build.get("run_exports") or {}
        exports = exports if isinstance(exports, dict) else {"weak": exports}
        run = {text: self._call(text) for text in _texts(listed.get("run"))}
        compatible = {text: _pin(call) for text, call in run.items() if call.get("function") == "compatible"}
        return Requirements(
            build=tuple(self._build_spec(spec, entry, config) for spec in _texts(listed.get("build"))),
            host=tuple(apply_pin(spec, config) for spec in self._specs(listed.get("host"), entry)),
            run=self._specs([text for text in run if text not in compatible], entry),
            constraints=self._specs(listed.get("run_constrained"), entry),
            compatible=tuple(compatible.values()),
            run_exports={kind: self._specs(specs, entry) for kind, specs in exports.items()},
            ignore_run_exports=_texts(build.get("ignore_run_exports")),
            ignore_run_exports_from=_texts(build.get("ignore_run_exports_from")),
        )

    def _build_spec(self, text: str, entry: Entry, config: Mapping[str, str]) -> str:
        """A build tool such as `python` is no axis to conda-build, which pins it to any one of its values."""
        name, _, version = text.partition(" ")
        values = self._keys.get(key := normalize_key(name))
        is_arbitrary = key not in config and isinstance(values, list) and len(values) > 1
        if is_arbitrary and version in (value := entry["variant"].get(key), f"{value}.*"):
            return name
        return apply_pin(self._spec(text, entry), config)

    def _call(self, text: str) -> Entry:
        marked = _MARKED.fullmatch(text)
        return {**self._pins[int(marked[1])], "build": marked[2].strip() or None} if marked else {}

    def _specs(self, listed: Any, entry: Entry) -> tuple[str, ...]:
        return tuple(self._spec(text, entry) for text in _texts(listed))

    def _spec(self, text: str, entry: Entry) -> str:
        if not (call := self._call(text)):
            # To conda-build, a lone version is the start of one.
            return f"{text}.*" if re.fullmatch(r"[\w.-]+ [\w.]*\w", text) else text
        for sibling in self._siblings if call["function"] == "subpackage" else ():
            agrees = all(entry["variant"].get(key) == value for key, value in sibling["config"].items())
            if sibling["name"] == call["name"] and agrees:
                return _pin(call).spec(sibling["version"], sibling["build"])
        return str(call["name"])

    def _scripts(self, entry: Entry, build: Entry) -> Iterable[BuildScript]:
        env = dict(text.split("=", 1) for text in _texts(build.get("script_env")) if "=" in text)
        if file := entry["script_file"]:
            yield BuildScript(file=file, is_bash=file.endswith(".sh"), env=env)
        elif script := entry["script"]:
            text = script if isinstance(script, str) else "\n".join(map(str, script))
            yield BuildScript(text=text, is_bash=system_of(self._platform).is_unix, env=env)


def _pin(call: Entry) -> DynamicPin:
    return DynamicPin(**{field: call[field] for field in ("name", "lower", "upper", "exact", "build")})


def _lower_if_boolean(text: str) -> str:
    return text.lower() if text.lower() in ("true", "false") else text


def _texts(listed: Any) -> tuple[str, ...]:
    items = [listed] if isinstance(listed, str) else listed or ()
    return tuple(" ".join(str(item).split()) for item in items if item)
