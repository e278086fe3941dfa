"""Compare our reading of random configurations with conda's own."""

import json
import os
import random
import subprocess

import pytest

from forgeline.builders import tools
from forgeline.conda import condarc

pytestmark = pytest.mark.real

PLACES = (
    "root/.condarc", "root/condarc.d/a.yml", "xdg/conda/condarc", "home/.config/conda/.condarc",
    "home/.config/conda/condarc.d/a.yaml", "home/.config/conda/condarc.d/b.yml",
    "home/.config/conda/condarc.d/ignored.yxml", "home/.conda/condarc", "home/.condarc", "env/.condarc",
    "env/condarc.d/z.yaml", "named.yml",
)  # fmt: skip
NAMES = ("conda-forge", "conda-forge/label/dev", "team", "team/label/x", "teams", "site/one", "other")
MINIFORGE = (
    "mirrored_channels:\n  conda-forge:\n    - https://a.test/conda-forge\n    - https://b.test/conda-forge"
)

# One process answers for every case, as `conda config --show` would: conda takes a second to start.
ASK_CONDA = """
import json, os, sys
from conda.base.context import context, reset_context
from conda.models.channel import Channel
names, cases = json.load(sys.stdin)
start, answers = dict(os.environ), []
for variables in cases:
    os.environ.clear()
    os.environ.update(start | variables)
    reset_context()
    answers.append({
        "urls": [Channel(name).urls(True, ["noarch"])[0].removesuffix("/noarch") for name in names],
        "group": [member.name for member in context.custom_multichannels.get("group", ())],
        "channels": context.channels, "verify": context.ssl_verify, "offline": context.offline,
        "proxies": dict(context.proxy_servers),
        "timeouts": [
            context.remote_connect_timeout_secs, context.remote_read_timeout_secs, context.remote_max_retries
        ],
    })
print(json.dumps(answers))
"""


@pytest.fixture(scope="module")
def conda_python():
    return tools.executable("conda-build", "python")


def random_file(rng):
    def url():
        return f"https://h{rng.randrange(99)}.test" + rng.choice(["", "/", "/conda", ":8443", "/t/$TOKEN"])

    def flag(*flags):
        return rng.choice([*(f"  #!{name}" for name in flags), "  # a remark", "", "", ""])

    def items(choices, indent):
        return "".join(f"\n{indent}- {item}{flag('top', 'bottom')}" for item in rng.sample(choices, 2))

    def entries(keys):
        return "".join(f"\n  {key}: {url()}{flag('final')}" for key in rng.sample(keys, rng.randint(1, 2)))

    members = ["m1", "m2", "m3", f"https://s{rng.randrange(9)}.test/site/one"]
    settings = [
        f"channel_alias: {url()}{flag('final')}",
        f"{rng.choice(['channels', 'channel'])}:{flag('final')}{items(NAMES, '  ')}",
        f"custom_channels:{flag('final')}{entries(['conda-forge', 'team', 'team/label'])}",
        f"custom_multichannels:{flag('final')}\n  group:{flag('final')}{items(members[:3], '    ')}",
        f"default_channels: [{members[3]}]",
        f"proxy_servers:{flag('final')}{entries(['http', 'https'])}",
        f"{rng.choice(['ssl_verify', 'verify_ssl'])}: {rng.choice(['true', 'False', 'no'])}{flag('final')}",
        f"offline: {rng.choice(['true', 'false', 'yes'])}",
        f"remote_connect_timeout_secs: {rng.choice([3, 4.5])}",
        f"remote_read_timeout_secs: {rng.randint(1, 99)}{flag('final')}",
        f"remote_max_retries: {rng.randint(0, 9)}",
        MINIFORGE,
    ]
    return "\n".join(rng.sample(settings, rng.randint(0, 5))) + "\n"


def random_case(rng, folder):
    for place in rng.sample(PLACES, rng.randint(1, 6)):
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_text(random_file(rng))
    (folder / "root").mkdir(exist_ok=True)
    with (folder / "root/.condarc").open("a") as stream:  # so that no case leads to conda's public address
        if "channel_alias" not in (folder / "root/.condarc").read_text():
            stream.write("channel_alias: https://base.test\n")
    optional = {
        "XDG_CONFIG_HOME": f"{folder}/xdg",
        "CONDA_PREFIX": f"{folder}/{rng.choice(['env', 'root'])}",
        "CONDARC": f"{folder}/{rng.choice(['named.yml', 'home/.conda/condarc'])}",
        "CONDA_CHANNEL_ALIAS": "https://variable.test/",
        "CONDA_CHANNELS": "other, team",
        rng.choice(["CONDA_SSL_VERIFY", "CONDA_VERIFY_SSL"]): rng.choice(["0", "true"]),
        "CONDA_REMOTE_READ_TIMEOUT_SECS": "7.5",
    }
    chosen = {key: value for key, value in optional.items() if rng.random() < 0.35}
    return {"HOME": f"{folder}/home", "CONDA_ROOT": f"{folder}/root", "TOKEN": "tk-1", **chosen}


def ours():
    found = condarc.load()
    return {
        "urls": [found.address(name, "") for name in NAMES],
        "group": list(found.multichannels.get("group", ())),
        "channels": list(found.channels),
        "verify": found.verify_tls,
        "offline": found.offline,
        "proxies": found.proxies,
        "timeouts": [found.timeouts.connect, found.timeouts.read, found.timeouts.retries],
    }


@pytest.mark.parametrize("count", [60, pytest.param(1000, marks=pytest.mark.full)])
def test_random_configurations_resolve_as_in_conda(count, conda_python, home, tmp_path, monkeypatch):
    cases = [random_case(random.Random(seed), tmp_path / str(seed)) for seed in range(count)]
    done = subprocess.run(
        [conda_python, "-I", "-c", ASK_CONDA],
        input=json.dumps([NAMES, cases]),
        env=os.environ | {"CONDA_NO_PLUGINS": "true"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    for seed, (variables, expected) in enumerate(zip(cases, json.loads(done.stdout), strict=True)):
        expected["proxies"] = {key: url.rstrip("/") for key, url in expected["proxies"].items()}
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            assert ours() == expected, f"seed {seed}"
