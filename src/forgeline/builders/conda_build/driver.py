"""Runs in conda-build's own Python, not ours: `python driver.py REQUEST.json`.

conda-build's command line always adds the recipe's variant file, solves in order to render, and exits 0
after failures. Its API does none of that.
"""

import json
import os
import re
import resource
import subprocess
import sys
import time
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from conda.gateways.connection.session import CondaSession  # type: ignore[import-not-found]
from conda.models.channel import Channel  # type: ignore[import-not-found]
from conda_build import api, environ, jinja_context, utils, variants  # type: ignore[import-not-found]
from conda_build import build as conda_build
from conda_build import metadata as conda_metadata
from conda_build.config import Config  # type: ignore[import-not-found]
from conda_build.render import render_recipe  # type: ignore[import-not-found]

# The virtual packages in a build's run_exports are part of its hash. These are conda-forge's, by stdlib.
STDLIB_EXPORTS = {
    r"sysroot_linux-\w+ =*(2\.(?!12)\d+)": "__glibc >={},<3.0.a0",
    r"macosx_deployment_target_osx-\w+ =*(\d+\.\d+)": "__osx >={}",
}


def configure(request: dict[str, Any], variant_config: dict[str, Any]) -> Any:
    """A configuration whose only variant file is the one that forgeline merged."""
    variants.find_config_files = lambda *_, **__: ["forgeline"]
    variants.parse_config_file = lambda *_, **__: json.loads(json.dumps(variant_config))
    return Config(**request["settings"])


def record_pin_calls() -> list[dict[str, Any]]:
    """Without a solve, conda-build drops the arguments of pin functions. Record them under a mark."""
    calls: list[dict[str, Any]] = []

    def mark(function: str, name: str, lower: Any, upper: Any, exact: bool) -> str:
        bounds = {"lower": lower and str(lower), "upper": upper and str(upper)}
        if (call := {"function": function, "name": name, "exact": exact, **bounds}) not in calls:
            calls.append(call)
        return f"{name} 0.pin.{calls.index(call)}"

    def subpackage(
        _: Any,
        subpackage_name: str,
        min_pin: Any = "x.x.x.x.x.x",
        max_pin: Any = "x",
        exact: bool = False,
        **__: Any,
    ) -> str:
        return mark("subpackage", subpackage_name, min_pin, max_pin, exact)

    def compatible(
        _: Any, package_name: str, lower_bound: Any = None, upper_bound: Any = None, **named: Any
    ) -> str:
        lower, upper = named.get("min_pin", "x.x.x.x.x.x"), named.get("max_pin", "x")
        return mark(
            "compatible", package_name, lower_bound or lower, upper_bound or upper, named.get("exact", False)
        )

    jinja_context.pin_subpackage, jinja_context.pin_compatible = subpackage, compatible
    return calls


def stdlib_exports(metadata: Any) -> list[str]:
    silenced = [spec.split()[0] for spec in metadata.get_value("build/ignore_run_exports_from", [])]
    exports = [
        export.format(found[1])
        for spec in (
            *metadata.get_value("requirements/build", []),
            *metadata.get_value("requirements/host", []),
        )
        for pattern, export in STDLIB_EXPORTS.items()
        if (found := re.match(pattern, spec)) and spec.split()[0] not in silenced and not metadata.noarch
    ]
    return [
        spec for spec in exports if spec.split()[0] not in metadata.get_value("build/ignore_run_exports", [])
    ]


def build_string(metadata: Any) -> str:
    """The build string that the package will have once it is solved."""
    written = metadata.get_section("requirements")
    metadata.meta["requirements"] = {**written, "run": [*written.get("run", []), *stdlib_exports(metadata)]}
    metadata.final = True
    string: str = metadata.build_id()
    metadata.meta["requirements"] = written
    return string


def describe(metadata: Any, top: Any, section: dict[str, Any]) -> dict[str, Any]:
    """Describe one output. `section` is its entry under `outputs`; `top` is the whole recipe."""
    variant, script = metadata.config.variant, (section.get("build") or {}).get("script")
    script_file = section.get("script")
    if metadata.name() == top.name() and not (script or script_file):
        script = top.get_value("build/script")
        script_file = None if script else "bld.bat" if top.config.platform == "win" else "build.sh"
    return {
        "name": metadata.name(),
        "version": metadata.version(),
        "build": build_string(metadata),
        "build_number": metadata.build_number(),
        "config": {key: variant[key] for key in {*metadata.get_used_vars(), *top_keys(top)}},
        "variant": variant,
        "recipe": metadata.meta,
        "script": script,
        "script_file": script_file,
    }


def top_keys(top: Any) -> list[str]:
    """The keys by which the recipe as a whole varies."""
    everything = top.config.input_variants
    return [key for key in top.get_used_vars() if len({str(variant.get(key)) for variant in everything}) > 1]


def describe_build(top: Any) -> dict[str, Any]:
    if top.undefined_jinja_vars:  # a render ignores them, but a build fails
        top.parse_until_resolved(allow_no_other_outputs=True, bypass_env_check=True)
    rendered = top.get_output_metadata_set(permit_undefined_jinja=True, bypass_env_check=True)
    outputs = [
        describe(metadata, top, section)
        for section, metadata in rendered
        if not metadata.skip() and section.get("type") != "wheel"
    ]
    is_output = any(output["name"] == top.name() for output in outputs)
    return {"outputs": outputs, "shared": None if is_output else describe(top, top, {})}


def add_lines_to_yaml_errors() -> None:
    """conda-build's own error loses the cause. Its line numbers are those of the text after Jinja."""
    parse = conda_metadata.yamlize

    def yamlize(text: str) -> Any:
        try:
            return parse(text)
        except Exception as error:
            cause = error.__context__
            if not (mark := getattr(cause, "problem_mark", None)):
                raise
            line = "".join(text.splitlines()[mark.line : mark.line + 1]).strip()
            raise ValueError(f"is not valid YAML: {getattr(cause, 'problem', '')}, at `{line}`") from None

    conda_metadata.yamlize = yamlize


def render(request: dict[str, Any]) -> dict[str, Any]:
    pins, builds = record_pin_calls(), []
    add_lines_to_yaml_errors()
    for variant_config in request["configs"]:
        tops = render_recipe(request["recipe"], configure(request, variant_config), bypass_env_check=True)
        builds.append([describe_build(top) for top, _, _ in tops if not top.skip()])
    return {"builds": builds, "pins": pins}


def run_scripts_with(launcher: str) -> None:
    """conda-build's own way passes a script's output on in a thread, out of order with its errors."""
    check_call = utils.check_call_env

    def run(argv: list[Any], **options: Any) -> None:
        if sys._getframe(1).f_globals["__name__"] != "conda_build.build":
            check_call(argv, **options)
            return
        names = sorted((options.get("rewrite_stdout_env") or {}).items(), key=lambda item: -len(item[1]))
        command, started = list(map(str, argv)), time.monotonic()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        variables = {str(name): str(value) for name, value in options["env"].items()}
        with subprocess.Popen(
            [launcher, *command], cwd=options["cwd"], env=variables, stdout=subprocess.PIPE
        ) as script:
            for line in script.stdout or ():
                short = line
                for name, path in names:
                    short = short.replace(os.fsencode(path), f"${name}".encode())
                sys.stdout.buffer.write(short)
        if script.returncode:
            raise subprocess.CalledProcessError(script.returncode, command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        options["stats"].update(
            elapsed=time.monotonic() - started,
            disk=utils.directory_size(options["cwd"]),
            cpu_sys=after.ru_stime - before.ru_stime,
            cpu_user=after.ru_utime - before.ru_utime,
            rss=after.ru_maxrss * 1024,
        )

    utils.check_call_env = run


def keep_activation_apart() -> None:
    """conda-build puts an output's activation at the top of its script, where a debug shell cannot use it."""
    prepend = conda_build._write_activation_text

    def write(script: str, metadata: Any) -> None:
        prepend(script, metadata)
        with Path(f"{script}.activation").open("w", encoding="utf-8") as stream:
            conda_build._write_sh_activation_text(stream, metadata)

    conda_build._write_activation_text = write


def add_credentials_late() -> None:
    """conda writes packages' URLs into its cache. So it gets clean ones, and only requests get the rest."""
    urls, url, prepare = Channel.urls, Channel.url, CondaSession.prepare_request
    private: dict[str, str] = {}

    def note(clean: str | None, full: str | None) -> None:
        if clean and full and clean != full:
            private[clean] = full

    def clean_urls(channel: Any, with_credentials: bool = False, subdirs: Any = None) -> Any:
        clean = urls(channel, False, subdirs)
        for pair in zip(clean, urls(channel, with_credentials, subdirs), strict=True):
            note(*pair)
        return clean

    def clean_url(channel: Any, with_credentials: bool = False) -> Any:
        if is_sending.get():  # conda is adding the token of `anaconda login`
            return url(channel, with_credentials)
        note(clean := url(channel, False), url(channel, with_credentials))
        return clean

    def prepare_request(session: Any, request: Any) -> Any:
        known = (clean for clean in list(private) if f"{request.url}/".startswith(f"{clean.rstrip('/')}/"))
        if clean := max(known, key=len, default=""):
            request.url = private[clean] + request.url.removeprefix(clean)
        is_sending.set(True)
        try:
            return prepare(session, request)
        finally:
            is_sending.set(False)

    is_sending = ContextVar("is_sending", default=False)
    Channel.urls, Channel.url, CondaSession.prepare_request = clean_urls, clean_url, prepare_request


def fill_in_placeholders() -> None:
    """A test gets the `script_env` of the package's recipe, from which forgeline has taken the secrets."""
    recorded = environ.meta_vars

    def fill_in(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return re.sub(r"REDACTED_(\w+)", lambda found: os.environ.get(found[1], found[0]), value)

    environ.meta_vars = lambda *a, **k: {name: fill_in(value) for name, value in recorded(*a, **k).items()}


def build(request: dict[str, Any]) -> None:
    run_scripts_with(request["launcher"])
    add_credentials_late()
    keep_activation_apart()
    api.build(request["recipe"], config=configure(request, request["config"]), notest=True)


def test(request: dict[str, Any]) -> None:
    run_scripts_with(request["launcher"])
    add_credentials_late()
    fill_in_placeholders()
    api.test(request["package"], config=Config(**request["settings"]), move_broken=False)


def main(path: Path) -> int:
    request = json.loads(path.read_text(encoding="utf-8"))
    path.unlink()  # its channels may hold credentials
    answer: dict[str, Any]
    try:
        answer = {"result": {"render": render, "build": build, "test": test}[request["job"]](request)}
    except (Exception, SystemExit) as error:
        answer = {"error": str(error) or type(error).__name__}
        sys.stdout.flush()
        sys.stderr.write(f"Error: {answer['error']}\n")
    path.with_suffix(".answer").write_text(json.dumps(answer, default=str), encoding="utf-8")
    return int("error" in answer)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
