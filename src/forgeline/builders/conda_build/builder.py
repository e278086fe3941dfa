"""Building and testing with conda-build."""

import json
from collections.abc import Mapping
from pathlib import Path

from forgeline.builders import tools
from forgeline.builders.conda_build.render import driver_command, untyped
from forgeline.builders.protocol import BuildContext
from forgeline.conda import condarc
from forgeline.model.outputs import VariantConfig
from forgeline.util import process
from forgeline.util.cache import cache_dir


def version() -> str:
    asked = "import importlib.metadata as m; print('conda-build', m.version('conda-build'))"
    return process.run([tools.executable("conda-build", "python"), "-I", "-c", asked]).stdout.strip()


def build(
    recipe: Path, config: VariantConfig, context: BuildContext, *, platform: str, build_platform: str
) -> bool:
    del build_platform  # always this machine's
    settings = _settings(context)
    if context.script_variables:
        appended = context.folder / "append.yaml"
        appended.write_text(json.dumps({"build": {"script_env": list(context.script_variables)}}))
        settings["append_sections_file"] = appended
    request = {"job": "build", "recipe": recipe.parent, "config": untyped(config, platform)}
    return _run({**request, "settings": settings}, context)


def test(package: Path, context: BuildContext) -> bool:
    return _run({"job": "test", "package": package, "settings": _settings(context)}, context)


def _settings(context: BuildContext) -> dict[str, object]:
    return {
        "croot": context.folder / "bld",
        "output_folder": context.staging,
        "channel_urls": list(map(condarc.folder_as_url, context.channels)),
        "override_channels": True,
        "set_build_id": False,  # the same folders in every run, for the compiler cache
        "anaconda_upload": False,
    }


def _run(request: Mapping[str, object], context: BuildContext) -> bool:
    environment = {
        "CONDA_PKGS_DIRS": str(cache_dir("conda-packages")),
        "CONDA_REGISTER_ENVS": "false",
        **tools.environment("conda-build"),
        **context.variables,
        **context.script_variables,
    }
    argv = driver_command(request, context.folder)
    return process.stream(argv, context.on_line, cwd=context.folder, env=environment) == 0
