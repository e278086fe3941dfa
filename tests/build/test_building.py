import json
import subprocess

import pytest

from forgeline.build.record import read_record
from support.tiny import ADD_ON, member

pytestmark = pytest.mark.real


def test_variants_are_built_tested_and_indexed_with_their_add_on_last(tiny):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    outcome = tiny.build()
    results = outcome.json["results"]
    assert outcome.status == 0
    assert [(r["id"], r["status"], r["tests"]) for r in results] == [
        ("a", "built", "passed"),
        ("b", "built", "passed"),
        ("add", "built", "none"),
    ]
    assert results[0]["packages"] == [str(tiny.package("tiny-1.0-a_*"))]
    assert results[0]["log"] == str(tiny.output / "logs/a.log")
    assert len(tiny.listed()) == 3
    assert tiny.installed("add-on", "share/add-on.txt") == "b one"
    record = read_record(tiny.package("tiny-1.0-a_*"))
    assert record.environments["host"] == ["lib-1.0-0"]
    assert record.inputs.builder.startswith("rattler-build 0.")
    assert not list((tiny.root.parent / "cache/work").glob("*/"))


def test_selecting_an_add_on_brings_in_just_what_it_needs(tiny):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    assert tiny.statuses("--only", "add") == {"b": "built", "add": "built"}


def test_a_failure_stops_only_what_needs_it_and_says_how_to_retry(tiny):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    tiny.write("src/hook.sh", 'seq 500; [ $1 != b ] || { echo "x.c:3: error: no flavour b"; exit 1; }\n')
    outcome = tiny.build()
    assert outcome.status == 1
    assert [result["status"] for result in outcome.json["results"]] == ["built", "failed", "blocked"]
    [failure] = (finding for finding in outcome.json["findings"] if finding["rule"] == "build-failed")
    assert failure["message"].splitlines()[1:4] == [
        "x.c:3: error: no flavour b",
        "The script stopped at: bash hook.sh b",
        f"log: {tiny.output}/logs/b.log",
    ]
    assert failure["fix"].endswith(
        f"forgeline build {tiny.root} -c {tiny.upstream} --output-dir {tiny.output} --only b"
    )
    assert tiny.listed() == [tiny.package("tiny-1.0-a_*").name]


def test_what_check_finds_blocks_only_the_variants_concerned(tiny):
    tiny.edit("recipe/recipe.yaml", "[lib]", "[lib, \"${{ 'absent' if flavour == 'a' else 'lib' }}\"]")
    outcome = tiny.build()
    assert (outcome.status, outcome.rules) == (1, ["unsolvable"])
    assert [result["status"] for result in outcome.json["results"]] == ["blocked", "built"]


def test_an_audit_error_keeps_a_package_out_of_the_channel(tiny):
    tiny.write("src/hook.sh", "mkdir -p $PREFIX/lib && cp /bin/true $PREFIX/lib/libcuda.so.1\n")
    outcome = tiny.build("--only", "a")
    assert outcome.status == 1
    assert "ships-driver-library" in outcome.rules
    assert tiny.listed() == []


def test_extra_channels_work_beside_channel_sources_and_change_no_hash(tiny, tmp_path, build_tools):
    (tmp_path / "empty/noarch").mkdir(parents=True)
    (tmp_path / "empty/noarch/repodata.json").write_text("{}")
    tiny.write(
        "recipe/conda_build_config.yaml", f"flavour:\n  - a\nchannel_sources:\n  - file://{tmp_path}/empty\n"
    )
    assert tiny.statuses() == {"default": "built"}
    argv = [build_tools["FORGELINE_RATTLER_BUILD"], "build", "--render-only", "-r", "recipe"]
    [plain] = json.loads(subprocess.run(argv, cwd=tiny.root, capture_output=True, check=True).stdout)
    assert tiny.listed() == [f"tiny-1.0-{plain['recipe']['build']['string']}.conda"]


def test_a_gpu_variant_is_tested_with_a_driver_that_suits_it(tiny):
    tiny.write("recipe/conda_build_config.yaml", "flavour:\n  - a\ncuda_version:\n  - 12.8\n")
    tiny.edit("recipe/recipe.yaml", "  host: [lib]", "  host: [lib]\n  run: ['__cuda >=${{ cuda_version }}']")
    tiny.edit("recipe/recipe.yaml", "      - grep", "      - echo SKIPPED there is no GPU\n      - grep")
    tiny.write(
        "forgeline.toml", 'version = 1\n[[ignore]]\nrule = "no-gpu-code"\nreason = "It is only a test."\n'
    )
    outcome = tiny.build()
    [result] = outcome.json["results"]
    assert (result["status"], result["skipped_tests"]) == ("built", ["SKIPPED there is no GPU"])
    assert "test-skipped" in outcome.rules


def test_a_fallback_recipe_is_built_only_while_the_channels_lack_its_package(tiny):
    fallback = "package: {name: tool, version: '2'}\nbuild: {script: touch $PREFIX/tool}\n"
    tiny.write("recipe/tool/recipe.yaml", fallback + "extra: {forgeline: {fallback: true}}\n")
    tiny.edit("recipe/recipe.yaml", "  host: [lib]", "  build: [tool 2.*]\n  host: [lib]")
    tiny.release("tool", "1")
    assert tiny.statuses("--only", "a") == {"tool": "built", "a": "built"}
    tiny.release("tool", "2")
    assert tiny.statuses("--only", "a") == {"a": "built"}


def test_an_output_that_variants_share_is_built_once(tiny):
    tiny.write(
        "recipe/recipe.yaml",
        """\
recipe: {name: split, version: "1.0"}
outputs:
  - package: {name: common}
    build: {noarch: generic, script: date +%N > $PREFIX/stamp}
  - package: {name: tiny}
    build:
      number: ${{ 1 if flavour == "a" else 0 }}
      string: ${{ flavour }}_0
      script: cp $PREFIX/stamp $PREFIX/seen
    requirements:
      host: ["${{ pin_subpackage('common', exact=True) }}"]
""",
    )
    assert tiny.statuses("--jobs", "3") == {"a": "built", "b": "built"}
    assert len(tiny.listed()) == 3
    stamp = member(tiny.package("common-*"), "stamp")
    assert [member(tiny.package(f"tiny-1.0-{flavour}_0"), "seen") for flavour in "ab"] == [stamp, stamp]
    assert tiny.statuses() == {"a": "cached", "b": "cached"}


def test_a_recipe_and_script_saved_on_windows_build_and_stay_as_they_are(tiny):
    recipe = "package: {name: tiny, version: '1.0'}\nsource: {path: ..}\nabout: {summary: caf\u00e9}\n"
    saved = {
        "recipe/recipe.yaml": recipe.replace("\n", "\r\n").encode("utf-16"),
        "recipe/build.sh": b"\xef\xbb\xbfcp -r src $PREFIX/src\r\n",
    }
    for name, data in saved.items():
        (tiny.root / name).write_bytes(data)
    assert tiny.statuses() == {"default": "built"}
    assert member(tiny.package("tiny-*"), "src/body.txt") == "one"
    assert {name: (tiny.root / name).read_bytes() for name in saved} == saved
    assert tiny.statuses() == {"default": "cached"}


def test_scripts_get_the_compiler_cache_and_none_of_the_users_other_variables(tiny, monkeypatch, tmp_path):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "it's $mine"))
    monkeypatch.setenv("CFLAGS", "-leaked")
    tiny.write(
        "src/hook.sh", 'echo "$CCACHE_DIR|$CFLAGS|${CMAKE_CXX_COMPILER_LAUNCHER##*/}" > $PREFIX/seen\n'
    )
    tiny.build("--only", "a")
    assert member(tiny.package("tiny-*"), "seen") == f"{tmp_path}/it's $mine||ccache"


def test_shards_divide_the_matrix_and_keep_an_add_on_with_what_it_needs(tiny):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    shares = [list(tiny.statuses("--dry-run", "--shard", f"{index}/3")) for index in (1, 2, 3)]
    assert shares == [["b", "add"], ["a"], []]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["--only", "c"], 3), (["--skip", "*"], 3), (["--shard", "0/2"], 2), (["-j0"], 2)],
)
def test_a_bad_selection_gives_its_exit_status_and_json(tiny, arguments, status):
    outcome = tiny.build(*arguments)
    assert (outcome.status, len(outcome.json["findings"])) == (status, 1)


def test_recipes_that_need_each_other_are_named(tiny):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    tiny.edit("recipe/recipe.yaml", "[lib]", "[add-on]")
    outcome = tiny.build()
    assert outcome.status == 2
    assert "recipe/add/recipe.yaml -> " in outcome.json["findings"][0]["message"]


@pytest.mark.parametrize(
    ("old", "new", "cause", "step"),
    [
        (
            "- grep ${{ flavour }}",
            "- test -e absent.so\n      - cat",
            "at: test -e absent.so",
            "install that file",
        ),
        (
            "- bash hook.sh",
            "- grep -q absent tiny.h\n    - echo",
            "at: grep -q absent tiny.h",
            "Correct the error above",
        ),
        ("- bash hook.sh", "- no-such-tool", "no-such-tool: command not found", "provides the program"),
        ("tests:", "about: {license_file: COPYING}\ntests:", "No license files", "license_file"),
    ],
)
def test_the_usual_mistakes_are_named_with_what_to_do(tiny, old, new, cause, step):
    tiny.edit("recipe/recipe.yaml", old, new)
    [finding] = tiny.build("--only", "a").json["findings"]
    assert cause in finding["message"]
    assert step in finding["fix"]


def test_a_command_that_may_fail_is_not_blamed(tiny):
    script = "- set +e; false; set -e\n    - false || true\n    - bash hook.sh"
    tiny.edit("recipe/recipe.yaml", "- bash hook.sh", script)
    tiny.write("src/hook.sh", "bash -ec false || true\n")
    assert tiny.statuses("--only", "a") == {"a": "built"}
    assert "stopped at" not in (tiny.output / "logs/a.log").read_text()


def test_a_new_channel_is_kept_out_of_git_unless_the_user_wants_it_there(tiny):
    tiny.build("--only", "a")
    assert (tiny.output / ".gitignore").read_text() == "*\n"
    (tiny.output / ".gitignore").unlink()
    tiny.build("--only", "a")
    assert not (tiny.output / ".gitignore").exists()
