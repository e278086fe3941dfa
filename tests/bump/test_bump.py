"""In these recipes, «old|new» marks each place that must change. Every other byte must stay."""

import hashlib
import re

import pytest

pytestmark = pytest.mark.real

OLD = "a" * 64
NEW = hashlib.sha256(b"unix 1.10").hexdigest()
SUM = f"«{OLD}|{NEW}»"
WINDOWS_SUM = f"«{'b' * 64}|{hashlib.sha256(b'win 1.10').hexdigest()}»"
MD5 = f"«{'c' * 32}|{hashlib.md5(b'unix 1.10').hexdigest()}»"
PINS = "device: [cpu, cuda]\n"
NAMED = 'package: {name: k, version: "«1.9|1.10»"}\n'

RECIPES = {
    "the usual recipe.yaml": f"""\
# About 1.9, with the checksum {OLD}
context:
  version: "«1.9|1.10»"   # keep
  build_number: «3|0»

package:
  name: k
  version: ${{{{ version }}}}
source:
  - url: ["SITE/absent-${{{{ version }}}}", "SITE/unix-${{{{ version }}}}"]
    sha256: {SUM}
  - url: SITE/bundled-1.9
    sha256: {"d" * 64}
build:
  number: ${{{{ build_number + (200 if device == "cuda" else 0) }}}}
requirements:
  run: [other ==1.9]
""",
    "sources by platform": f"""\
context: {{version: '«1.9|1.10»'}}
package: {{name: k, version: "${{{{ version }}}}"}}
source:
  - if: win
    then:
      url: SITE/win-${{{{ version }}}}
      sha256: {WINDOWS_SUM}
    else:
      url: SITE/unix-${{{{ version }}}}
      sha256: {SUM}
      md5: {MD5}
build: {{number: «117|0»}}
""",
    "a sum": NAMED + "build:\n  number: ${{ «2|0» + (100 if device == 'cuda' else 0) }}\n",
    "two branches": NAMED + "build:\n  number: ${{ «104|100» if device == 'cuda' else «4|0» }}\n",
    "only a rank": NAMED + "build:\n  number: ${{ 1 if device == 'cuda' else 0 }}\n",
    "no number": NAMED,
    "parts": """\
context:
  major: 1
  minor: «9|10»
package:
  name: k
  version: ${{ major }}.${{ minor }}
""",
    "an output with a version of its own": """\
recipe: {name: k, version: "«1.9|1.10»"}
outputs:
  - package: {name: k}
    build: {number: «5|0»}
  - package: {name: k-data, version: "2024"}
    build: {number: 2}
""",
}

META_YAMLS = {
    "the usual meta.yaml": f"""\
{{% set version = "«1.9|1.10»" %}}
{{% set sha256 = "{SUM}" %}}
{{% set build = «3|0» %}}
{{% if device == "cuda" %}}
{{% set build = build + 200 %}}
{{% endif %}}

package:
  name: k
  version: {{{{ version }}}}

source:
  url: SITE/unix-{{{{ version }}}}  # [not win]
  sha256: {{{{ sha256 }}}}  # [not win]
  url: SITE/win-{{{{ version }}}}  # [win]
  sha256: {WINDOWS_SUM}  # [win]

build:
  number: {{{{ build }}}}
""",
    "selectors": """\
package:
  name: k
  version: «1.9|"1.10"»
build:
  number: «203|200»  # [device == "cuda"]
  number: «3|0»  # [device != "cuda"]
""",
}


@pytest.fixture
def feedstock(write, tmp_path):
    """Writes the old side of each text, and returns {path: the bytes that it should have afterwards}."""
    write(
        {"site/unix-1.10": "unix 1.10", "site/win-1.10": "win 1.10", "recipe/conda_build_config.yaml": PINS}
    )

    def call(texts, save=str.encode):
        def side(text, number):
            return save(
                re.sub(r"«(.*?)\|(.*?)»", rf"\{number}", text).replace("SITE", (tmp_path / "site").as_uri())
            )

        write({f"recipe/{name}": side(text, 1) for name, text in texts.items()})
        return {tmp_path / "recipe" / name: side(text, 2) for name, text in texts.items()}

    return call


@pytest.fixture
def bump(forgeline, tmp_path):
    return lambda *more, version="1.10": forgeline("bump", version, tmp_path, *more, "--format=json")


def stored(paths):
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize("name", [*RECIPES, *META_YAMLS])
def test_only_the_version_the_number_and_the_checksums_change(name, feedstock, bump):
    expected = feedstock(
        {"recipe.yaml": RECIPES[name]} if name in RECIPES else {"meta.yaml": META_YAMLS[name]}
    )
    outcome = bump()
    assert (outcome.status, outcome.json["findings"]) == (0, [])
    assert stored(expected) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_keeps_its_encoding_and_line_ends(encoding, feedstock, bump):
    text = RECIPES["sources by platform"] + "# Müller"
    expected = feedstock({"recipe.yaml": text}, lambda text: text.replace("\n", "\r\n").encode(encoding))
    assert bump().status == 0
    assert stored(expected) == expected


def test_both_formats_and_the_recipes_that_share_the_version_move(feedstock, bump):
    expected = feedstock(
        {
            "recipe.yaml": NAMED,
            "meta.yaml": NAMED,
            "add/recipe.yaml": NAMED.replace(" k,", " add,") + "requirements: {host: [k]}",
            "cpuonly/recipe.yaml": 'package: {name: cpuonly, version: "1.9"}',
            "other/recipe.yaml": 'package: {name: other, version: "3"}\nrequirements: {host: [k]}',
        }
    )
    assert [change["line"] for change in bump().json["changes"]] == [1, 1, 1]
    assert stored(expected) == expected


def test_nothing_is_written_in_a_dry_run_or_after_a_failure(feedstock, bump):
    before = stored(feedstock({"recipe.yaml": RECIPES["the usual recipe.yaml"]}))
    assert len(bump("--dry-run").json["changes"]) == 3
    for version in ("1.11", "1.9", "v1.10", "1.10 #", '1"0', ""):  # there is no archive of 1.11
        outcome = bump(version=version)
        assert (outcome.status, bool(outcome.json["findings"][0]["fix"])) == (2, True), version
    assert stored(before) == before


def test_a_given_checksum_saves_the_download(feedstock, bump):
    [path] = feedstock({"recipe.yaml": RECIPES["the usual recipe.yaml"]})
    assert bump("--sha256", "E" * 64, version="2.0").status == 0
    assert f"sha256: {'e' * 64}" in path.read_text()
    feedstock({"recipe.yaml": NAMED})
    assert bump("--sha256", "e" * 64).status == 2


def test_a_version_from_elsewhere_is_refused_with_its_line(feedstock, bump, write):
    write({"recipe/conda_build_config.yaml": "release: ['1.9']"})
    feedstock({"recipe.yaml": "package:\n  name: k\n  version: ${{ release }}\n"})
    outcome = bump()
    assert (outcome.status, outcome.json["findings"][0]["line"]) == (2, 3)


@pytest.mark.parametrize(
    ("more", "rule"),
    [
        (f"source: {{url: SITE/fixed, sha256: {OLD}}}", "source-not-updated"),
        (f"source: {{git: SITE/k.git, rev: {'f' * 40}}}", "source-not-updated"),
        ("build:\n  number: ${{ 2 * 2 }}", "build-number-kept"),
    ],
)
def test_what_could_not_be_moved_is_said(more, rule, feedstock, bump):
    expected = feedstock({"recipe.yaml": NAMED + more})
    assert (bump().rules, stored(expected)) == ([rule], expected)


def test_a_lower_version_is_a_warning(feedstock, bump):
    feedstock({"recipe.yaml": NAMED})
    assert bump(version="1.9rc1").rules == ["version-lowered"]
