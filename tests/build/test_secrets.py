"""Plant a different secret in each place that can hold one, build, and search all that was written."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from contextlib import ExitStack
from urllib.parse import quote, quote_plus

import pytest
import zstandard

from forgeline.conda import indexer
from support.channels import add_package
from support.mirror import serving
from support.tiny import member

pytestmark = pytest.mark.real

RECIPES = {
    "recipe.yaml": """\
package: {name: tiny, version: "1.0"}
source: {url: 'SOURCE', sha256: CHECKSUM}
build:
  script:
    secrets: [LICENCE]
    env: {UPLOAD_TOKEN: '${{ env.get("UPLOAD_TOKEN") }}'}
    file: build.sh
requirements: {host: [NEEDS]}
tests:
  - script: [test -f $PREFIX/out]
    requirements: {run: [NEEDS]}
""",
    "meta.yaml": """\
package: {name: tiny, version: "1.0"}
source: {url: 'SOURCE', sha256: CHECKSUM, fn: source.tar.gz}
build:
  script_env:
    - LICENCE_KEY
    - UPLOAD_TOKEN={{ environ["UPLOAD_TOKEN"] }}
requirements: {host: [NEEDS]}
test: {requires: [NEEDS], commands: ['test "$(echo $UPLOAD_TOKEN | cksum)" = "$(cat $PREFIX/out)"']}
""",
}
SCRIPT = """\
echo "using $LICENCE $LICENCE_KEY $UPLOAD_TOKEN" | tee settings.txt
printf '\\0%s' "$UPLOAD_TOKEN" > settings.bin
echo $UPLOAD_TOKEN | cksum > $PREFIX/out
"""
BUILDERS = ["recipe.yaml", pytest.param("meta.yaml", marks=pytest.mark.full)]


def contents(path):
    """A file's bytes, and those of a package's parts."""
    yield path.read_bytes()
    if path.name.endswith(".conda"):
        with zipfile.ZipFile(path) as archive:
            parts = (name for name in archive.namelist() if name.endswith(".zst"))
            yield from (zstandard.open(archive.open(name)).read() for name in parts)
    elif path.name.endswith(".tar.bz2"):
        with tarfile.open(path) as archive:
            yield from (archive.extractfile(one).read() for one in archive if one.isfile())


class Planted:
    def __init__(self, tiny, folder, monkeypatch, servers):
        self.tiny, self.folder, self.monkeypatch, self._servers = tiny, folder, monkeypatch, servers
        self.secrets, self.needs = {}, []

    def secret(self, place):
        self.secrets[place] = "Zq" + hashlib.sha256(place.encode()).hexdigest()[:14]
        return self.secrets[place]

    def server(self, name, way):
        """A server's address with its credentials. Only it has the channel `name`, and it demands them."""
        add_package(self.folder / "sites" / name / name, f"from-{name}")
        indexer.index(self.folder / "sites" / name / name)
        self.needs.append(f"from-{name}")
        secret = self.secret(name)
        if way == "login":
            self.secrets[f"{name} as a header"] = base64.b64encode(f"me:{secret}@!".encode()).decode()
        demands = {
            "token": {"token": secret},
            "login": {"authorization": f"Basic {self.secrets.get(f'{name} as a header')}"},
        }
        url = self.serve(self.folder / "sites" / name, **demands.get(way, {}))
        forms = {"token": f"{url}/t/{secret}", "login": url.replace("//", f"//me:{quote(f'{secret}@!')}@")}
        return forms.get(way, url)

    def serve(self, folder, **demands):
        return self._servers.enter_context(serving(folder, **demands)).url

    def recipe(self, name, script=SCRIPT):
        (self.folder / "sites").mkdir(exist_ok=True)
        with tarfile.open(archive := self.folder / "sites/source.tar.gz", "w:gz") as tar:
            tar.addfile(tarfile.TarInfo("empty"), io.BytesIO())
        for variable in ("LICENCE_KEY", "UPLOAD_TOKEN", "DOWNLOAD", "SIGNED"):
            self.monkeypatch.setenv(variable, self.secret(variable))
        if name == "recipe.yaml":
            self.monkeypatch.setenv("LICENCE", self.secret("LICENCE"))
        read = '${{ env.get("%s") }}' if name == "recipe.yaml" else '{{ environ["%s"] }}'
        url = self.serve(archive.parent, token=self.secrets["DOWNLOAD"])
        source = f"{url}/t/{read % 'DOWNLOAD'}/source.tar.gz?sig={read % 'SIGNED'}"
        text = RECIPES[name].replace("SOURCE", source).replace("NEEDS", ", ".join(self.needs))
        for old in (self.tiny.root / "recipe").iterdir():
            old.unlink()
        self.tiny.write(
            f"recipe/{name}", text.replace("CHECKSUM", hashlib.sha256(archive.read_bytes()).hexdigest())
        )
        self.tiny.write("recipe/build.sh", script)

    def build(self, channels, *more):
        """Build, and require that no secret was shown or left behind."""
        outcome = self.tiny.build("--verbose", *(f"--channel={one}" for one in channels), *more)
        assert self.leaks(outcome) == []
        return outcome

    def leaks(self, outcome):
        written = {"the output": [(outcome.out + outcome.err).encode()]}
        for path in (*self.tiny.output.rglob("*"), *(self.folder / "cache").rglob("*")):
            is_file = path.is_file() and not path.is_symlink()
            written[str(path)] = [bytes(path), *(contents(path) if is_file else ())]
        return [
            f"{place} in {name}"
            for name, texts in written.items()
            for place, secret in self.secrets.items()
            if any(secret.encode() in text for text in texts)
        ]


@pytest.fixture
def planted(tiny, tmp_path, monkeypatch):
    with ExitStack() as servers:
        yield Planted(tiny, tmp_path, monkeypatch, servers)


@pytest.fixture(params=BUILDERS)
def recipe(request):
    if request.param == "meta.yaml":
        return request.param, request.getfixturevalue("conda_build")
    return request.param, None


@pytest.fixture
def name(recipe, monkeypatch):
    if recipe[1]:
        monkeypatch.setenv("FORGELINE_CONDA_BUILD", str(recipe[1]))
    return recipe[0]


def test_no_secret_is_written(name, planted, home, write):
    settings = {
        "channel_alias": planted.server("aliased", "token"),
        "custom_channels": {"custom": planted.server("custom", "token")},
        "custom_multichannels": {"group": [planted.server("grouped", "token") + "/grouped"]},
        "proxy_servers": {"https": f"http://me:{planted.secret('proxy')}@127.0.0.1:9"},
    }
    channels = ["aliased", "custom", "group"]
    # All are on one host, for which rattler keeps one login.
    for one, way in {"token": "token", "login": "login", "second": "login"}.items():
        channels.append(f"{planted.server(one, way)}/{one}")
    if name == "recipe.yaml":  # conda knows no mirrors, and no channel with a query
        mirror = planted.server("mirrored", "token") + "/mirrored"
        settings["mirrored_channels"] = {"mirrored": [f"{settings['channel_alias']}/mirrored", mirror]}
        planted.needs.remove("from-mirrored")
        channels.append(f"{planted.server('signed', 'query')}/signed?token={planted.secrets['signed']}")
    write({
        "home/.condarc": json.dumps(settings),
        "home/.netrc": f"machine a.test login me password {planted.secret('netrc')}\n",
        "home/.rattler/credentials.json": json.dumps({"b.test": {"BearerToken": planted.secret("rattler")}}),
        f"home/.config/binstar/{quote_plus('https://api.c.test')}.token": planted.secret("anaconda"),
    })  # fmt: skip
    planted.recipe(name, SCRIPT + f"cat {home}/.netrc {home}/.condarc {home}/.rattler/* | tee stored.txt\n")
    outcome = planted.build(channels, *["--verify"] * (name == "recipe.yaml"))
    assert outcome.status == 0, outcome.out
    assert "REDACTED_UPLOAD_TOKEN" in member(
        planted.tiny.package("tiny-*"),
        f"info/recipe/{'meta' if name == 'meta.yaml' else 'rendered_recipe'}.yaml",
    )

    planted.tiny.edit("recipe/build.sh", "| tee stored.txt", "| tee stored.txt; false")
    assert planted.build(channels).rules == ["build-failed"]
    [kept] = planted.folder.glob("cache/work/**/settings.txt")
    assert kept.read_text().startswith("using ")


def test_channel_sources_may_hold_credentials(name, planted):
    sources = ",".join(f"{planted.server(way, way)}/{way}" for way in ("token", "login"))
    planted.recipe(name)
    planted.tiny.write("recipe/conda_build_config.yaml", f"channel_sources:\n  - {sources}\n")
    assert [one["status"] for one in planted.build([]).json["results"]] == ["built"]
    assert [one["status"] for one in planted.build([]).json["results"]] == ["cached"]


def test_a_stored_token_is_sent_and_not_written(name, planted, write):
    url = planted.server("stored", "token").partition("/t/")[0]
    write({f"home/.config/binstar/{quote_plus(url)}.token": planted.secrets["stored"]})
    (planted.tiny.root / "recipe/recipe.yaml").unlink()
    text = "package: {name: tiny, version: '1'}\nrequirements: {host: [from-stored]}\n"
    planted.tiny.write(f"recipe/{name}", text)
    assert planted.build([f"{url}/stored"]).status == 0


def test_an_environment_files_channels_may_hold_credentials(planted, forgeline, write):
    channels = [f"{planted.server(way, way)}/{way}" for way in ("token", "login")]
    root = write(
        {"project/environment.yml": json.dumps({"channels": channels, "dependencies": planted.needs})}
    )
    planted.monkeypatch.chdir(root / "project")
    made = planted.tiny.output = root / "project"
    assert forgeline("env", "lock", "environment.yml").status == 0
    outcome = forgeline("env", "create", "environment.yml", "--verbose")
    assert outcome.status == 0, outcome.err
    assert len(list(made.rglob("conda-meta/from-*.json"))) == 2
    (made / "environment.yml").unlink()
    assert planted.leaks(outcome) == []


def test_a_package_with_a_secret_is_not_published(name, planted):
    planted.needs = ["lib"]
    planted.recipe(name, SCRIPT + "cp settings.bin $PREFIX/\n")
    [finding] = planted.build([]).json["findings"]
    assert finding["rule"] == "secret-in-package"
    assert "the variable UPLOAD_TOKEN in settings.bin" in finding["message"]
    assert planted.tiny.listed() == []


def test_the_rule_can_be_ignored_and_spares_common_values(tiny, monkeypatch):
    script = "script: {secrets: [WORD], content: 'echo $WORD > $PREFIX/seen'}"
    tiny.write("recipe/recipe.yaml", f"package: {{name: tiny, version: '1'}}\nbuild: {{{script}}}\n")
    (tiny.root / "recipe/conda_build_config.yaml").unlink()
    monkeypatch.setenv("WORD", "production")
    assert tiny.build().rules == []
    monkeypatch.setenv("WORD", "Zq81b5f0c2")
    assert tiny.build().rules == ["secret-in-package"]
    tiny.write(
        "forgeline.toml", 'version = 1\n[[ignore]]\nrule = "secret-in-package"\nreason = "It is public."\n'
    )
    assert tiny.build().rules == []
    assert member(tiny.package("tiny-*"), "seen") == "Zq81b5f0c2"
