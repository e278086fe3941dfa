import shutil

import pytest

from support.tiny import ADD_ON, member

pytestmark = pytest.mark.real


def reasons(tiny):
    return {result["id"]: result["reasons"] for result in tiny.build("--dry-run").json["results"]}


def test_each_kind_of_change_is_seen_and_named(tiny):
    assert reasons(tiny)["a"] == ["it is not in the channel"]
    assert not tiny.output.exists()
    tiny.build("--only", "a")

    tiny.write("README.md", "Docs are no input.")
    tiny.write("recipe/other/recipe.yaml", "package: {name: other, version: '1'}\n")
    tiny.edit("recipe/conda_build_config.yaml", "  - b\n", "  - c\n")
    assert reasons(tiny)["a"] == []

    tiny.write("src/body.txt", "two\n")
    tiny.write("src/new.txt", "")
    (tiny.root / "src/hook.sh").chmod(0o755)
    tiny.release("lib", "1.1")
    assert reasons(tiny)["a"] == [
        "files changed: ../src/body.txt, ../src/hook.sh and ../src/new.txt",
        "dependencies changed: host/lib",
    ]


def test_a_link_is_not_the_file_that_it_leads_to(tiny):
    tiny.write("NOTICE", "text")
    (tiny.root / "src/NOTICE").symlink_to("../NOTICE")
    tiny.build("--only", "a")
    (tiny.root / "src/NOTICE").unlink()
    tiny.write("src/NOTICE", "text")
    assert reasons(tiny)["a"] == ["files changed: ../src/NOTICE"]


def test_a_variable_that_the_recipe_reads_is_an_input(tiny, monkeypatch):
    tiny.edit(
        "recipe/recipe.yaml", "tests:", "about:\n  summary: ${{ env.get('WORD', default='x') }}\ntests:"
    )
    tiny.build("--only", "a")
    monkeypatch.setenv("WORD", "y")
    assert reasons(tiny)["a"] == ["the recipe renders differently"]


def test_an_add_on_is_rebuilt_for_the_cores_headers_only(tiny):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    tiny.build("--only", "add")
    tiny.write("src/body.txt", "two\n")
    assert tiny.statuses("--only", "add") == {"b": "built", "add": "cached"}
    tiny.write("src/tiny.h", "long tiny(void);\n")
    assert tiny.statuses("--only", "add") == {"b": "built", "add": "built"}
    assert member(tiny.package("add-on-*"), "share/add-on.txt") == "b two"
    tiny.edit("recipe/add/recipe.yaml", "cp ", "cp -p ")
    assert tiny.statuses("--only", "add") == {"b": "cached", "add": "built"}


def test_a_moved_checkout_is_cached_until_forced(tiny, tmp_path):
    tiny.build("--only", "a")
    tiny.root = shutil.move(tiny.root, tmp_path / "d\u00e9j\u00e0 vu")
    tiny.output = tiny.root / "output"
    assert tiny.statuses("--only", "a") == {"a": "cached"}
    assert tiny.statuses("--only", "a", "--force") == {"a": "built"}


def test_a_truncated_or_altered_package_and_a_damaged_record_are_rebuilt(tiny):
    tiny.build()
    first, second = tiny.package("tiny-1.0-a_*"), tiny.package("tiny-1.0-b_*")
    second.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes()[:100])
    assert tiny.statuses() == {"a": "built", "b": "built"}
    assert tiny.installed("tiny=*=b_*", "share/tiny.txt") == "b one"
    first.with_name(f"{first.name}.build.json").write_text("{")
    assert tiny.statuses() == {"a": "built", "b": "cached"}


def test_verify_passes_a_reproducible_package_and_names_what_differs_in_another(tiny):
    outcome = tiny.build("--only", "a", "--verify")
    assert (outcome.status, outcome.json["results"][0]["verified"]) == (0, True)
    tiny.write("src/hook.sh", "date +%N > $PREFIX/share/now.txt\n")
    outcome = tiny.build("--only", "a", "--verify")
    assert (outcome.status, outcome.rules) == (1, ["not-reproducible"])
    assert outcome.json["findings"][0]["message"].splitlines()[1:] == ["info/paths.json", "share/now.txt"]


def test_an_altered_package_leaves_the_channel_when_another_variant_is_built(tiny):
    tiny.build("--only", "a")
    package = tiny.package("tiny-*")
    altered = package.read_bytes() + b"\0"
    package.write_bytes(altered)
    assert tiny.statuses("--only", "b") == {"b": "built"}
    assert tiny.listed() == [tiny.package("tiny-1.0-b_*").name]
    assert (tiny.output / ".broken" / package.parent.name / package.name).read_bytes() == altered


@pytest.mark.parametrize("folder", [".", "..", "src"])
def test_an_output_folder_that_holds_the_inputs_is_refused(tiny, folder):
    tiny.output = tiny.root / folder
    assert tiny.build().status == 2
    assert not (tiny.output / ".condapackageignore").exists()


def test_an_output_follows_the_output_that_it_is_built_against(tiny):
    tiny.write(
        "recipe/recipe.yaml",
        """\
recipe: {name: split, version: "1.0"}
outputs:
  - package: {name: tiny}
    build:
      number: ${{ 1 if flavour == "a" else 0 }}
      string: ${{ flavour }}_0
      script: cp $PREFIX/tiny.h $PREFIX/seen
    requirements:
      host: [headers]
  - package: {name: headers}
    source: {path: ../src}
    build: {noarch: generic, script: cp tiny.h $PREFIX/}
""",
    )
    tiny.build()
    assert reasons(tiny) == {"a": [], "b": []}
    tiny.write("src/tiny.h", "long tiny(void);\n")
    tiny.build("--only", "a")
    assert member(tiny.package("tiny-1.0-a_0"), "seen") == "long tiny(void);"
    assert reasons(tiny) == {"a": [], "b": ["it is built against headers, which changed"]}
