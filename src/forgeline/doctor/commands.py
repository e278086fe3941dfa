"""Write a change to an environment as a command of the client that made it."""

import os
import shlex
from collections.abc import Sequence

from forgeline.conda.credentials import without_credentials
from forgeline.doctor.environment import Environment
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
    where = [] if environment.is_active and host.is_local else ["-p", str(environment.prefix)]
    sources = [
        word for channel in channels for word in ("-c", without_credentials(channel).partition("?")[0])
    ]
    overrides = [name for name in sorted(os.environ) if name.startswith("CONDA_OVERRIDE_") and host.is_local]
    unset = ["env", *(word for name in overrides for word in ("-u", name))] if overrides else []
    steps = [[history.client, "remove", *where, *remove]] if remove else []
    steps.append([*unset, history.client, "install", *where, *sources, *install])
    return " && ".join(map(shlex.join, steps))
