"""What counts as a secret, and finding it in packages and work folders."""

import os
import time

import pytest

from forgeline.binary.archive import read_members
from forgeline.build import package_secrets, secret_search
from forgeline.build.scrub import scrub
from forgeline.build.source_cache import SourceCache
from forgeline.build.variant_secrets import _declared
from forgeline.conda import secret_values
from forgeline.conda.secret_values import Certainty
from forgeline.feedstock.sources import RemoteSource
from support.channels import add_package

VALUE = "Zq81b5f0c2"
SECRETS = secret_values.distinct(secret_values.in_variable("API_TOKEN", VALUE))


def certain(secrets):
    return {secret.text for secret in secrets if secret.certainty == Certainty.CERTAIN}


@pytest.mark.parametrize(
    "value",
    [
        "1",
        "abc",
        "true",
        "password",
        "Password1",
        "changeme",
        "production",
        "conda-forge",
        "12345678",
        "python3.12",
        "1.2.3rc1",
        "xxxxxxxxxx",
        "x86_64-conda-linux-gnu",
        "RelWithDebInfo",
        "/run/secrets/token",
        "https://vault.test",
        "2024-01-02",
        "anonymous@example.org",
    ],
)
def test_a_common_value_is_no_reason_to_refuse(value):
    assert certain(secret_values.in_variable("API_TOKEN", value)) == set()


@pytest.mark.parametrize("value", [VALUE, "s3cr3t-Tok", "correct horse battery", "p@ss/w0rd!x"])
def test_a_distinctive_value_is(value):
    assert value in certain(secret_values.in_variable("API_TOKEN", value))


def test_names_of_secrets():
    secret = ["GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "DB_PASS", "OPENAI_API_KEY", "PGPASSWORD"]
    other = ["PWD", "GPG_KEY", "TOKEN_FILE", "AWS_ACCESS_KEY_ID", "SSH_AUTH_SOCK", "TOKENIZERS_PARALLELISM"]
    assert list(filter(secret_values.is_secret_name, [*secret, *other])) == secret


def test_a_public_source_address_holds_no_secret():
    for url in ("https://a.test/pool/t/tzdata2024a/x.tar.gz", "https://a.test/get?key=tzdata2024a"):
        assert list(_declared({"source": {"url": url}}, url)) == []


def test_a_source_is_not_cached_if_a_mirror_has_a_token(home):
    source = RemoteSource(address="https://a.test/x", checksum="00", mirrors=("https://b.test/t/abc/x",))
    with SourceCache("rattler-build", [source], str).use(str) as folder:
        assert folder is None


def test_a_short_token_is_known_by_its_address():
    assert certain(secret_values.in_addresses("https://a.test/t/abc/main", "channel")) == {"a.test/t/abc/"}


def test_a_secret_is_found_across_chunks():
    data = f"..{VALUE}..".encode()
    for size in range(1, len(data)):
        chunks = (data[at : at + size] for at in range(0, len(data), size))
        assert secret_search.in_chunks(chunks, SECRETS) == list(SECRETS)


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
def test_only_the_recorded_recipe_is_rewritten(suffix, tmp_path):
    def read(package):
        return {member.name: b"".join(chunks) for member, chunks in read_members(package)}

    package = add_package(tmp_path, "a", files={"share/a": VALUE, f"share/{VALUE}": ""}, suffix=suffix)
    before = package.read_bytes()
    package_secrets.remove_recorded_secrets(package, SECRETS)
    assert package.read_bytes() == before
    [finding] = package_secrets.secret_findings([package], SECRETS, "default")
    assert "share/a" in finding.message
    assert "share/***" in finding.message

    if suffix == ".tar.bz2":  # the builders' tests cover .conda
        package = add_package(tmp_path, "b", files={"info/recipe/meta.yaml": f"a: {VALUE}"}, suffix=suffix)
        before = read(package)
        package_secrets.remove_recorded_secrets(package, SECRETS)
        assert read(package)["info/recipe/meta.yaml"].startswith(b"a: REDACTED_")
        assert read(package_secrets.with_recorded_secrets(package, SECRETS, tmp_path / "copy")) == before


def test_scrubbing_writes_through_no_link(write):
    root = write({"own/a": VALUE, "own/b": VALUE, "work/binary": f"\0{VALUE}", f"work/{VALUE}/file": ""})
    (root / "work/soft").symlink_to(root / "own")
    os.link(root / "own/b", root / "work/hard")
    scrub(root / "work", SECRETS, since=time.time() - 60)
    assert sorted(path.name for path in (root / "work").iterdir()) == ["hard", "soft"]
    assert [(root / name).read_text() for name in ("own/a", "own/b", "work/hard")] == [VALUE, VALUE, "***"]
