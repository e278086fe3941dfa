import base64
import json
import subprocess
from urllib.parse import quote_plus

import pytest

from forgeline.builders import tools
from forgeline.conda import condarc, installer
from forgeline.conda.credentials import redact
from forgeline.conda.solver import Solver
from forgeline.errors import InputError, UnavailableError
from forgeline.model.solutions import SolveRequest
from forgeline.util import process
from support.mirror import serving

pytestmark = pytest.mark.usefixtures("home")

SECRET = "s3cr3t-Tok"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()


def solve(channel="demo", *, offline=False):
    with Solver(offline=offline) as solver:
        [answer] = solver.solve([SolveRequest(specs=("lib",), channels=(channel,))])
    return answer.records


def configure(way, home, url):
    """Set up one of the ways in which people reach a private channel."""
    host = url.removeprefix("http://")
    settings = {
        "token in alias": f"channel_alias: {url}/t/{SECRET}",
        "login in alias": f"channel_alias: http://me:{SECRET}@{host}",
        "custom channel": f"custom_channels:\n  demo: {url}",
        "mirrors": f"mirrored_channels:\n  demo: [{url}/demo]",
    }
    (home / ".condarc").write_text(settings.get(way, f"channel_alias: {url}/"))
    stored = {
        "anaconda login": (f".config/binstar/{quote_plus(url)}.token", SECRET),
        "rattler auth": (".rattler/credentials.json", json.dumps({"127.0.0.1": {"BearerToken": SECRET}})),
        "netrc": (".netrc", f"machine 127.0.0.1 login me password {SECRET}\n"),
    }
    if way in stored:
        path = home / stored[way][0]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(stored[way][1])


WAYS = {
    "token in alias": {"token": SECRET},
    "login in alias": {"authorization": BASIC},
    "custom channel": {},
    "mirrors": {},
    "anaconda login": {"token": SECRET},
    "rattler auth": {"authorization": f"Bearer {SECRET}"},
    "netrc": {"authorization": BASIC},
}


@pytest.mark.parametrize("way", WAYS)
def test_solving_and_installing_follow_the_configuration(way, demo, home, tmp_path):
    with serving(demo.parent, **WAYS[way]) as mirror:
        configure(way, home, mirror.url)
        records = solve()
        installer.install(records, tmp_path / "env")
    assert [record.channel for record in records] == ["demo"]
    assert SECRET not in repr(records)
    assert SECRET not in (tmp_path / "env/conda-meta/lib-2.0-0.json").read_text()


@pytest.mark.real
@pytest.mark.parametrize("way", WAYS)
def test_rattler_build_follows_the_configuration(way, rattler_build, demo, home, write, monkeypatch):
    monkeypatch.setenv("FORGELINE_RATTLER_BUILD", str(rattler_build))
    folder = write({"recipe/recipe.yaml": "package: {name: x, version: '1'}\nrequirements: {host: [lib]}\n"})
    with serving(demo.parent, **WAYS[way]) as mirror:
        configure(way, home, mirror.url)
        with tools.rattler_build_invocation() as invocation:
            command = [rattler_build, "build", *invocation.arguments, "-r", "recipe", "-c", "demo"]
            done = process.run(command, cwd=folder, env=invocation.environment)
    assert done.status == 0, done.stderr
    assert mirror.package_bytes
    assert SECRET not in redact(done.stdout + done.stderr)


def test_the_next_mirror_takes_over(demo, home, tmp_path):
    with serving(demo.parent) as first, serving(demo.parent) as second:
        (home / ".condarc").write_text(f"mirrored_channels: {{demo: [{first.url}/demo, {second.url}/demo]}}")
        first.faults = ["500"] * 100
        installer.install(solve(), tmp_path / "env")
        assert second.package_bytes


def test_a_proxy_is_used(demo, home):
    with serving(demo.parent) as origin, serving(demo.parent) as proxy:
        (home / ".condarc").write_text(f"channel_alias: {origin.url}\nproxy_servers: {{http: '{proxy.url}'}}")
        assert solve()
        assert proxy.requests
        assert not origin.requests


@pytest.mark.real
def test_a_ca_bundle_is_trusted(rattler_build, demo, home):
    openssl = [rattler_build.with_name("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    authority = ["-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem"]
    server = ["-subj", "/CN=mirror", "-keyout", "key.pem", "-out", "cert.pem", "-CA", "ca.pem"]
    server += ["-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    for arguments in (authority, [*server, "-addext", "basicConstraints=CA:FALSE"]):
        subprocess.run([*openssl, *arguments], cwd=home, check=True, capture_output=True)
    with serving(demo.parent, certificate=(home / "cert.pem", home / "key.pem")) as mirror:
        with pytest.raises(UnavailableError, match="certificate"):
            solve(f"{mirror.url}/demo")
        for setting in ("~/ca.pem", "false"):
            (home / ".condarc").write_text(f"ssl_verify: {setting}")
            assert solve(f"{mirror.url}/demo")


def test_a_refusal_does_not_show_the_token(demo):
    with serving(demo.parent, token="another") as mirror, pytest.raises(UnavailableError) as raised:
        solve(f"{mirror.url}/t/{SECRET}/demo")
    assert "401" in str(raised.value)
    assert SECRET not in str(raised.value)


def test_offline_uses_the_index_it_has(demo):
    with serving(demo.parent) as mirror:
        with pytest.raises(UnavailableError):
            solve(f"{mirror.url}/demo", offline=True)
        online = solve(f"{mirror.url}/demo")
        mirror.requests.clear()
        assert solve(f"{mirror.url}/demo", offline=True) == online
        assert mirror.requests == []


def test_later_files_and_variables_win(home, write, monkeypatch):
    later = "channel_alias: https://b.test\r\ncustom_channels: {y: $WHERE, yy: }\r\n"
    write({
        "home/.conda/condarc.d/site.yml": "channel_alias: https://a.test\ncustom_channels: {x: https://x.test}",
        "home/.condarc": later.encode("utf-16"),
    })  # fmt: skip
    monkeypatch.setenv("WHERE", "https://y.test/conda/")
    addresses = [condarc.load().address(name, "") for name in ("x", "y/label/dev", "yy")]
    assert addresses == ["https://x.test/x", "https://y.test/conda/y/label/dev", "https://b.test/yy"]
    assert [condarc.load().name(address) for address in addresses] == ["x", "y/label/dev", "yy"]
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://c.test")
    assert condarc.load().address("z", "") == "https://c.test/z"


@pytest.mark.parametrize(
    ("own", "addresses"),
    [
        ("", ["https://a.test/cf", "https://b.test/cf"]),
        ("channel_alias: https://own.test", ["https://own.test/cf"]),
        ("custom_channels: {cf: https://own.test}", ["https://own.test/cf"]),
        ("channel_alias: https://b.test", ["https://b.test/cf", "https://a.test/cf"]),
    ],
)
def test_stock_mirrors_give_way_to_the_users_own_address(own, addresses, write, monkeypatch):
    stock = "mirrored_channels: {cf: [https://a.test/cf, https://b.test/cf]}"
    folder = write({"miniforge/.condarc": stock, "home/.condarc": own})
    monkeypatch.delenv("CONDA_ROOT")
    monkeypatch.setenv("CONDA_EXE", str(folder / "miniforge/bin/conda"))
    monkeypatch.setenv("CONDA_PREFIX", str(folder / "miniforge"))
    found = condarc.load()
    assert list(found.addresses.get("cf", [found.address("cf", "")])) == addresses


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a: 1\n\tchannel_alias: https://a.test/t/{SECRET}", r"condarc:2: is not valid YAML"),
        ("custom_channels: [a]", "custom_channels must be a mapping"),
        ("ssl_verify: /no/such.pem", "condarc:1: .* does not exist"),
        (f"channel_alias: http://[bad/t/{SECRET}", "condarc:1: channel_alias has a malformed address"),
        ("channel_alias: a.test", "must begin with a scheme"),
        ("custom_channels:\n  a: [b]", "condarc:2: each entry of custom_channels must be a single value"),
        ("remote_read_timeout_secs: soon", "must be a positive number"),
        ("ssl_verify: true\nverify_ssl: false", "condarc:2: has both ssl_verify and verify_ssl"),
    ],
)
def test_a_bad_condarc_is_named(home, text, message):
    (home / ".condarc").write_text(text)
    with pytest.raises(InputError, match=message) as raised:
        condarc.load()
    assert SECRET not in str(raised.value)


def test_a_no_break_space_is_pointed_out(home):
    (home / ".condarc").write_text("channel_alias:\xa0https://a.test\noffline: true")
    with pytest.raises(InputError) as raised:
        condarc.load()
    assert "no-break space" in raised.value.message + raised.value.fix


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("from 'https://a.test/t/tk-1/x/noarch'", "from 'https://a.test/t/***/x/noarch'"),
        ("https://me:p@ss@a.test/x and me@b.test", "https://***@a.test/x and me@b.test"),
        ("(https://a.test/x?X-Amz-Signature=ab&n=1)", "(https://a.test/x?X-Amz-Signature=***&n=1)"),
        ("file:///home/t/project and /t/x", "file:///home/t/project and /t/x"),
    ],
)
def test_redact(text, shown):
    assert redact(text) == shown
