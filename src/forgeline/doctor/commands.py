"""Write a change to an environment as a command of the client that made it."""

import os
import shlex
from collections.abc import Sequence

from forgeline.conda.credentials import without_credentials
from forgeline.doctor.environment import Environment
from forgeline.model.specs import spec_name
from forgeline.picks.host import Host


def command_for(
    environment: Environment,
    host: Host,
    *,
    install: Sequence[str],
    remove: Sequence[str],
    channels: Sequence[str],
) -> str:
    """One line for a POSIX shell."""
    history = environment.history
    if history.client == "pixi":
        manifest = ["--manifest-path", history.manifest]
        options = [*manifest, *(["--feature", history.feature] if history.feature else [])]
        # pixi solves for the manifest's system requirements, not for the machine.
        needs = {"cuda": host.machines[0].cuda, "glibc": host.glibc}
        require = ["pixi", "workspace", "system-requirements", "add", *options]
        steps = [[*require, name, str(version)] for name, version in needs.items() if version]
        steps += [["pixi", "remove", *options, *remove]] if remove else []
        return " && ".join(map(shlex.join, [*steps, ["pixi", "add", *options, *install]]))
    steps = [[history.client, "remove", *_where(environment, host), *remove]] if remove else []
    return " && ".join(map(shlex.join, [*steps, _install(environment, host, channels, install)]))


def reinstall_command(
    environment: Environment, host: Host, specs: Sequence[str], *, channels: Sequence[str]
) -> str:
    history = environment.history
    if history.client == "pixi":
        options = ["--manifest-path", history.manifest, "-e", environment.prefix.name]
        return shlex.join(["pixi", "reinstall", *options, *map(spec_name, specs)])
    return shlex.join(_install(environment, host, channels, ["--force-reinstall", *specs]))


def _install(
    environment: Environment, host: Host, channels: Sequence[str], arguments: Sequence[str]
) -> list[str]:
    sources = [
        word for channel in channels for word in ("-c", without_credentials(channel).partition("?")[0])
    ]
    overrides = [name for name in sorted(os.environ) if name.startswith("CONDA_OVERRIDE_") and host.is_local]
    unset = ["env", *(word for name in overrides for word in ("-u", name))] if overrides else []
    return [*unset, environment.history.client, "install", *_where(environment, host), *sources, *arguments]


def _where(environment: Environment, host: Host) -> list[str]:
    return [] if environment.is_active and host.is_local else ["-p", str(environment.prefix)]
