"""Building and testing with rattler-build."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from forgeline.builders import tools
from forgeline.builders.protocol import Site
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


def build(recipe: Path, config: VariantConfig, site: Site, *, platform: str, build_platform: str) -> bool:
    """Outputs that are staged already are not built again."""
    arguments = [
        *recipe_arguments(recipe, config, site.folder, platform=platform, build_platform=build_platform),
        *("--output-dir", site.staging, "--test", "skip", "--skip-existing", "local"),
        "--no-build-id",  # the same folders in every run, for the compiler cache
        # It refuses -c beside this key, and changing the key would change the package's hash.
        *(() if "channel_sources" in config else _channel_arguments(site.channels)),
    ]
    return _run("build", arguments, site)


def test(package: Path, site: Site) -> bool:
    channels = _channel_arguments((str(site.staging), *site.channels))
    arguments: list[str | Path] = ["--package-file", package, "--output-dir", site.folder / "test", *channels]

    def on_line(line: str) -> None:
        # rattler-build tests with an empty package cache, and so would download each environment anew.
        # It names that cache here, before it solves; whatever is not there in time is merely downloaded.
        if (found := _COLLECTING.search(line)) and site.folder in Path(found[1]).parents:
            package_cache.lend_to(Path(found[1]).parent)
        site.on_line(line)

    chosen_gpus = {name: os.environ[name] for name in _GPU_CHOICE if name in os.environ}
    return _run("test", arguments, replace(site, on_line=on_line, script_variables=chosen_gpus))


def rebuild(package: Path, site: Site, *, beside_recipe: Path) -> Path | None:
    """Build a package again from the recipe, environments and time stamp stored in it.

    rattler-build unpacks that recipe into a temporary folder and follows relative paths from there, so the
    temporary folder has to lie in `beside_recipe`, which stands for the parent of the recipe's folder.
    """
    folder = site.folder / "rebuilt"
    arguments: list[str | Path] = ["--package-file", package, "--output-dir", folder, "--test", "skip"]
    succeeded = _run("rebuild", arguments, site, TMPDIR=str(beside_recipe))
    rebuilt = next(folder.glob("*-rebuilt-*"), None) if succeeded else None
    return rebuilt.replace(folder / package.name) if rebuilt else None


def _channel_arguments(channels: Sequence[str]) -> list[str]:
    return [f"--channel={condarc.folder_as_url(name)}" for name in condarc.load().expand(channels)]


def _run(subcommand: str, arguments: Sequence[str | Path], site: Site, **variables: str) -> bool:
    with tools.rattler_build_invocation() as invocation:
        environment = invocation.environment | site.variables | variables
        shell = bash_shim.write(site.folder / "shell", site.script_variables)
        environment["PATH"] = os.pathsep.join([str(shell.parent), environment["PATH"]])
        argv = [tools.executable("rattler-build"), subcommand, *invocation.arguments, *PLAIN_LOG, *arguments]
        return process.stream(argv, site.on_line, cwd=site.folder, env=environment) == 0
