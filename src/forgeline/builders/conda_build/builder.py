"""Building and testing with conda-build."""

import json
from collections.abc import Mapping
from pathlib import Path

from forgeline.builders import tools
from forgeline.builders.conda_build.render import driver_command, untyped
from forgeline.builders.protocol import Site
from forgeline.conda import condarc
from forgeline.model.outputs import VariantConfig
from forgeline.util import process
from forgeline.util.cache import cache_dir


def version() -> str:
    asked = "import importlib.metadata as m; print('conda-build', m.version('conda-build'))"
    return process.run([tools.executable("conda-build", "python"), "-I", "-c", asked]).stdout.strip()


def build(recipe: Path, config: VariantConfig, site: Site, *, platform: str, build_platform: str) -> bool:
    del build_platform  # always this machine's
    settings = _settings(site)
    if site.script_variables:
        appended = site.folder / "append.yaml"
        appended.write_text(json.dumps({"build": {"script_env": list(site.script_variables)}}))
        settings["append_sections_file"] = appended
    request = {"job": "build", "recipe": recipe.parent, "config": untyped(config, platform)}
    return _run({**request, "settings": settings}, site)


def test(package: Path, site: Site) -> bool:
    return _run({"job": "test", "package": package, "settings": _settings(site)}, site)


def _settings(site: Site) -> dict[str, object]:
    return {
        "croot": site.folder / "bld",
        "output_folder": site.staging,
        "channel_urls": list(map(condarc.folder_as_url, site.channels)),
        "override_channels": True,
        "set_build_id": False,  # the same folders in every run, for the compiler cache
        "anaconda_upload": False,
    }


def _run(request: Mapping[str, object], site: Site) -> bool:
    environment = {
        "CONDA_PKGS_DIRS": str(cache_dir("conda-packages")),
        "CONDA_REGISTER_ENVS": "false",
        **tools.environment("conda-build"),
        **site.variables,
        **site.script_variables,
    }
    argv = driver_command(request, site.folder)
    return process.stream(argv, site.on_line, cwd=site.folder, env=environment) == 0
