"""The `Builder` for conda-build: its quirks, and its build, test and rebuild commands."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from forgeline.builders import script_launcher, tools
from forgeline.builders.clean_copy import readable_recipe
from forgeline.builders.conda_build.render import as_strings, driver_command, render
from forgeline.builders.protocol import BuildContext, BuildRequest, PlainCommand
from forgeline.builders.quirks import Quirks
from forgeline.builders.sandbox import installation_of
from forgeline.conda import condarc, condarc_files, timeouts
from forgeline.conda.indexer import packages_in
from forgeline.model.outputs import Output, VariantConfig
from forgeline.model.pins import Pins
from forgeline.model.recipes import BuilderName
from forgeline.util import process
from forgeline.util.cache import cache_dir


@dataclass(frozen=True)
class CondaBuild:
    name: ClassVar[BuilderName] = "conda-build"
    quirks: ClassVar[Quirks] = Quirks(
        variant_files=("conda_build_config.yaml",),
        recipe_is_yaml=False,
        jinja_prefix="",
        where_to_define="with `{% set %}`",
        selects_zip_rows=True,
        drops_flow_lists=True,
        exports_unused_keys=True,
        honours_gitignore=False,
        passes_environment=True,
        shares_package_cache=False,
        skips_staged_outputs=False,
        rebuilds_identically=False,  # it cannot repeat a time stamp
        finds_bash_on_script_path=False,
    )

    def version(self) -> str:
        program = "import importlib.metadata as m; print('conda-build', m.version('conda-build'))"
        return process.run([tools.executable(self.name, "python"), "-I", "-c", program]).stdout.strip()

    def render(
        self, recipe: Path, configurations: Sequence[Pins], *, platform: str, build_platform: str
    ) -> list[list[Output]]:
        with readable_recipe(recipe) as file:
            configs = [variant_config(pins) for pins in configurations]
            return render(file, configs, platform=platform, build_platform=build_platform) if configs else []

    def script_variables(self, pins: Pins, output: Output) -> dict[str, str]:
        variables = {name: key.texts[0] for name, key in pins.keys.items()}
        for name, value in output.config.items():  # `True` is passed on as it was typed
            variables[name] = next((text for text in pins.keys[name].texts if text.lower() == value), value)
        return variables

    def build(self, request: BuildRequest, context: BuildContext) -> bool:
        settings = _settings(context)
        config = as_strings(variant_config(request.pins), request.platform)
        if request.source_cache:
            settings["cache_dir"] = request.source_cache
        recipe = request.recipe.parent
        return _run({"job": "build", "recipe": recipe, "config": config, "settings": settings}, context)

    def plain_command(self, recipe: Path, pins: Pins, channels: Sequence[str], platform: str) -> PlainCommand:
        arguments = [
            *(self.name, f"./{recipe.parent.as_posix()}", "--no-anaconda-upload", "--override-channels"),
            *(f"--channel={name}" for name in channels),
        ]
        return PlainCommand(arguments=arguments, variant=as_strings(variant_config(pins), platform))

    def test(self, package: Path, context: BuildContext) -> bool:
        request = {"job": "test", "package": package, "settings": _settings(context)}
        return _run(request, replace(context, script_variables={}))

    def rebuild(
        self, request: BuildRequest, packages: Sequence[Path], context: BuildContext
    ) -> list[Path] | None:
        """conda-build has no rebuild command, so this builds the recipe again."""
        staged = set(packages_in(context.staging))
        context.on_heading(f"Building {', '.join(package.name for package in packages)} again")
        if not self.build(request, context):
            return None
        return [package for package in packages_in(context.staging) if package not in staged]


def variant_config(pins: Pins) -> VariantConfig:
    """The pins, plus options such as `pin_run_as_build`, which add up across variant files."""
    options: dict[str, object] = {}
    for layer in pins.layers:
        for name, value in layer.options.items():
            match options.get(name), value:
                case dict(old), dict(new):
                    options[name] = old | new
                case list(old), list(new):
                    options[name] = old + new
                case _ if value:
                    options[name] = value
    return {**options, **pins.config}


def _settings(context: BuildContext) -> dict[str, object]:
    return {
        "croot": context.folder / "bld",
        "output_folder": context.staging,
        "channel_urls": list(map(condarc.folder_as_url, context.channels)),
        "override_channels": True,
        "set_build_id": False,  # the same folders in every run, for the compiler cache
        "anaconda_upload": False,
        "suppress_variables": True,  # it would print the values of `script_env`
    }


def _run(request: Mapping[str, object], context: BuildContext) -> bool:
    environment = {
        "CONDA_PKGS_DIRS": str(cache_dir("conda-packages")),
        "CONDA_REGISTER_ENVS": "false",
        "CONDA_ROOT": str(
            condarc_files.conda_root() or sys.prefix
        ),  # for the .condarc of the user's own conda
        **tools.environment("conda-build"),
        **context.variables,
    }
    # A script begins by having conda activate its environments.
    conda = installation_of(tools.executable("conda-build", "python")) if context.sandbox else []
    off_path = [tools.executable("conda-build").parent] if context.sandbox else []
    launcher = script_launcher.write(context, waits_for_output=False, not_on_path=off_path, readable=conda)
    argv = driver_command({**request, "launcher": launcher}, context.folder)
    with timeouts.watching("conda-build", condarc.load().timeouts) as watch:
        return process.stream(argv, context.on_line, cwd=context.folder, env=environment, on_start=watch) == 0
