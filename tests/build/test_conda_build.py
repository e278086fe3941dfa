import pytest

from support.tiny import member

pytestmark = pytest.mark.real

META = """\
package: {name: split, version: "1.0"}
source: {path: ../src}
outputs:
  - name: common
    build:
      noarch: generic
      script: date +%N > $PREFIX/stamp
  - name: tiny
    build:
      number: {{ 1 if flavour == "a" else 0 }}
      string: {{ flavour }}_0
      script: echo {{ flavour }} $(cat body.txt) > $PREFIX/tiny.txt
    requirements:
      host:
        - lib
      run:
        - {{ pin_subpackage("common", exact=True) }}
    test:
      commands:
        - echo SKIPPED for want of a GPU
        - grep -v "b untestable" $PREFIX/tiny.txt
"""


@pytest.fixture
def split(conda_build, tiny, monkeypatch):
    monkeypatch.setenv("FORGELINE_CONDA_BUILD", str(conda_build))
    (tiny.root / "recipe/recipe.yaml").unlink()
    tiny.write("recipe/meta.yaml", META)
    return tiny


def test_a_meta_yaml_is_built_by_conda_build_and_its_shared_output_published_once(split):
    split.write("src/body.txt", "untestable\n")
    outcome = split.build()
    first, second = outcome.json["results"]
    assert (outcome.status, first["status"], second["status"]) == (1, "built", "failed")
    assert first["skipped_tests"] == ["SKIPPED for want of a GPU"]
    [failure] = (finding for finding in outcome.json["findings"] if finding["rule"] == "test-failed")
    assert "+ grep -v 'b untestable'" in failure["message"]
    assert "Leaving build/test" not in failure["message"]
    assert len(split.listed()) == 2
    assert split.statuses("--dry-run") == {"a": "cached", "b": "pending"}


@pytest.mark.full
def test_conda_build_keeps_the_shared_output_of_the_first_variant(split):
    split.build("--only", "a")
    stamp = member(split.package("common-*"), "stamp")
    assert split.statuses() == {"a": "cached", "b": "built"}
    assert member(split.package("common-*"), "stamp") == stamp
    assert split.installed("tiny=*=b_0", "tiny.txt") == "b one"

    outcome = split.build("--only", "a", "--verify")
    [difference] = (finding for finding in outcome.json["findings"] if finding["rule"] == "not-reproducible")
    assert difference["message"].splitlines()[1:] == ["stamp"]
