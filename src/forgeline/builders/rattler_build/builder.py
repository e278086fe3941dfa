"""Building and testing with rattler-build."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from forgeline.builders import tools
from forgeline.builders.protocol import BuildContext
from forgeline.builders.rattler_build import bash_shim
from forgeline.builders.rattler_build.render import PLAIN_LOG, recipe_arguments
from forgeline.conda import condarc, package_cache
from forgeline.model.outputs import VariantConfig
from forgeline.util import process

_COLLECTING = re.compile(r"Collecting tests from '(.+)'")
# How a scheduler, or a user on a shared machine, says which GPUs may be used.
_GPU_CHOICE = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")


def version() -> str:
    return process.run([tools.executable("rattler-build"), "--version"]).stdout.strip()


def build(
    recipe: Path, config: VariantConfig, context: BuildContext, *, platform: str, build_platform: str
) -> bool:
    """Outputs that are staged already are not built again."""
    arguments = [
        *recipe_arguments(recipe, config, context.folder, platform=platform, build_platform=build_platform),
        *("--output-dir", context.staging, "--test", "skip", "--skip-existing", "local"),
        "--no-build-id",  # the same folders in every run, for the compiler cache
        # It refuses -c beside this key, and changing the key would change the package's hash.
        *(() if "channel_sources" in config else _channel_arguments(context.channels)),
    ]
    return _run("build", arguments, context)


def test(package: Path, context: BuildContext) -> bool:
    channels = _channel_arguments((str(context.staging), *context.channels))
    arguments: list[str | Path] = [
        "--package-file",
        package,
        "--output-dir",
        context.folder / "test",
        *channels,
    ]

    def on_line(line: str) -> None:
        # rattler-build tests with an empty package cache, and so would download each environment anew.
        # It names that cache here, before it solves; whatever is not there in time is merely downloaded.
        if (found := _COLLECTING.search(line)) and context.folder in Path(found[1]).parents:
            package_cache.lend_to(Path(found[1]).parent)
        context.on_line(line)

    chosen_gpus = {name: os.environ[name] for name in _GPU_CHOICE if name in os.environ}
    return _run("test", arguments, replace(context, on_line=on_line, script_variables=chosen_gpus))


def rebuild(package: Path, context: BuildContext, *, beside_recipe: Path) -> Path | None:
    """Build a package again from the recipe, environments and time stamp stored in it.

    rattler-build unpacks that recipe into a temporary folder and follows relative paths from there, so the
    temporary folder has to lie in `beside_recipe`, which stands for the parent of the recipe's folder.
    """
    folder = context.folder / "rebuilt"
    arguments: list[str | Path] = ["--package-file", package, "--output-dir", folder, "--test", "skip"]
    succeeded = _run("rebuild", arguments, context, TMPDIR=str(beside_recipe))
    rebuilt = next(folder.glob("*-rebuilt-*"), None) if succeeded else None
    return rebuilt.replace(folder / package.name) if rebuilt else None


def _channel_arguments(channels: Sequence[str]) -> list[str]:
    return [f"--channel={condarc.folder_as_url(name)}" for name in condarc.load().expand(channels)]


def _run(subcommand: str, arguments: Sequence[str | Path], context: BuildContext, **variables: str) -> bool:
    with tools.rattler_build_invocation() as invocation:
        environment = invocation.environment | context.variables | variables
        shell = bash_shim.write(context.folder / "shell", context.script_variables)
        environment["PATH"] = os.pathsep.join([str(shell.parent), environment["PATH"]])
        argv = [tools.executable("rattler-build"), subcommand, *invocation.arguments, *PLAIN_LOG, *arguments]
        return process.stream(argv, context.on_line, cwd=context.folder, env=environment) == 0
