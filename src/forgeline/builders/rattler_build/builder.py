"""The `Builder` for rattler-build: its quirks, and its build, test and rebuild commands."""

import os
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from forgeline.builders import tools
from forgeline.builders.clean_copy import readable_recipe
from forgeline.builders.protocol import BuildContext, BuildRequest, PlainCommand
from forgeline.builders.quirks import Quirks
from forgeline.builders.rattler_build import bash_shim
from forgeline.builders.rattler_build.render import PLAIN_LOG, recipe_arguments, render
from forgeline.conda import condarc, package_cache, timeouts
from forgeline.errors import UnavailableError
from forgeline.model.outputs import Output
from forgeline.model.pins import Pins
from forgeline.model.recipes import BuilderName
from forgeline.platforms import system_of
from forgeline.util import files, process

_ALWAYS_PASSED = ("PATH", "HOME", "LANG", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
_COLLECTING = re.compile(r"Collecting tests from '(.+)'")
# How a scheduler, or a user on a shared machine, says which GPUs may be used.
_GPU_CHOICE = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")


@dataclass(frozen=True)
class RattlerBuild:
    name: ClassVar[BuilderName] = "rattler-build"
    quirks: ClassVar[Quirks] = Quirks(
        variant_files=("conda_build_config.yaml", "variants.yaml"),
        recipe_is_yaml=True,
        jinja_prefix="$",
        where_to_define="under `context:`",
        selects_zip_rows=False,
        drops_flow_lists=False,
        exports_unused_keys=False,
        honours_gitignore=True,
        passes_environment=False,
        shares_package_cache=True,
        skips_staged_outputs=True,
        rebuilds_identically=True,
        finds_bash_on_script_path=True,
    )

    def version(self) -> str:
        return process.run([tools.executable(self.name), "--version"]).stdout.strip()

    def render(
        self, recipe: Path, configurations: Sequence[Pins], *, platform: str, build_platform: str
    ) -> list[list[Output]]:
        with readable_recipe(recipe) as file:
            return [
                render(file, pins, platform=platform, build_platform=build_platform)
                for pins in configurations
            ]

    def script_variables(self, pins: Pins, output: Output) -> dict[str, str]:
        return dict(output.config)

    def build(self, request: BuildRequest, context: BuildContext) -> bool:
        config = request.pins.config
        platforms = {"platform": request.platform, "build_platform": request.build_platform}
        arguments = [
            *recipe_arguments(request.recipe, config, context.folder, **platforms),
            *("--output-dir", context.staging, "--test", "skip", "--skip-existing", "local"),
            "--no-build-id",  # the same folders in every run, for the compiler cache
            # It refuses -c beside this key, and changing the key would change the package's hash.
            *(() if "channel_sources" in config else _channel_arguments(context.channels)),
        ]
        _link_source_cache(request, context.staging)
        if system_of(request.platform).is_unix:
            return _run("build", arguments, context)
        # For Windows it drops PATH, and with it our bash. So that bash does the isolating instead.
        named = re.findall(r"\w+", files.read_text(request.recipe))
        return _run("build", [*arguments, "--env-isolation", "none"], context, {*_ALWAYS_PASSED, *named})

    def plain_command(self, recipe: Path, pins: Pins, channels: Sequence[str], platform: str) -> PlainCommand:
        arguments = [
            *(self.name, "build", f"--recipe={recipe.as_posix()}", "--ignore-recipe-variants"),
            *(f"--target-platform={platform}", "--skip-existing=local"),
            *(f"--channel={name}" for name in channels if "channel_sources" not in pins.config),
        ]
        return PlainCommand(arguments=arguments, variant=pins.config)

    def test(self, package: Path, context: BuildContext) -> bool:
        channels = _channel_arguments((str(context.staging), *context.channels))
        arguments: list[str | Path] = ["--package-file", package, "--output-dir", context.folder / "test"]

        def on_line(line: str) -> None:
            # rattler-build tests with an empty package cache, and so would download each environment again.
            # It names that cache here, before it solves; whatever is not linked in time is downloaded.
            if (found := _COLLECTING.search(line)) and context.folder in Path(found[1]).parents:
                package_cache.link_into(Path(found[1]).parent)
            context.on_line(line)

        chosen_gpus = {name: os.environ[name] for name in _GPU_CHOICE if name in os.environ}
        return _run(
            "test", [*arguments, *channels], replace(context, on_line=on_line, script_variables=chosen_gpus)
        )

    def rebuild(
        self, request: BuildRequest, packages: Sequence[Path], context: BuildContext
    ) -> list[Path] | None:
        """Build each package from the recipe, environments and time stamp stored in it."""
        if context.sandbox and not system_of(request.platform).is_unix:
            message = f"rattler-build cannot rebuild a {request.platform} package in the sandbox"
            raise UnavailableError(message, fix="Use either --verify or --isolate.")
        # rattler-build unpacks that recipe into TMPDIR and follows relative paths from there.
        beside_recipe = request.recipe.parent.parent
        folder, rebuilt = context.folder / "rebuilt", []
        _link_source_cache(request, folder)
        for package in packages:
            context.on_heading(f"Building {package.name} again")
            arguments: list[str | Path] = [
                "--package-file",
                package,
                "--output-dir",
                folder,
                "--test",
                "skip",
            ]
            succeeded = _run("rebuild", arguments, context, TMPDIR=str(beside_recipe))
            if not succeeded or not (made := next(folder.glob("*-rebuilt-*"), None)):
                return None
            rebuilt.append(made.replace(folder / package.name))
        return rebuilt


def _link_source_cache(request: BuildRequest, output: Path) -> None:
    if request.source_cache:
        output.mkdir(exist_ok=True)
        (output / "src_cache").symlink_to(request.source_cache)


def _channel_arguments(channels: Sequence[str]) -> list[str]:
    return [f"--channel={name}" for name in tools.rattler_build_channels(channels)]


def _run(
    subcommand: str,
    arguments: Sequence[str | Path],
    context: BuildContext,
    passed: Set[str] | None = None,
    /,
    **variables: str,
) -> bool:
    """With `passed`, scripts get only those of this process's variables."""
    with tools.rattler_build_invocation(context.channels) as invocation:
        environment = invocation.environment | context.variables | variables
        hidden = () if passed is None else environment.keys() - passed
        environment["PATH"] = os.pathsep.join([str(bash_shim.write(context, hidden)), environment["PATH"]])
        argv = [tools.executable("rattler-build"), subcommand, *invocation.arguments, *PLAIN_LOG, *arguments]
        with timeouts.watching("rattler-build", condarc.load().timeouts) as watch:
            return (
                process.stream(argv, context.on_line, cwd=context.folder, env=environment, on_start=watch)
                == 0
            )
