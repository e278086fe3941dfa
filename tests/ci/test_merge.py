import json
import shutil

import pytest

from forgeline.build.record import BuildRecord, Inputs, write_record
from forgeline.util.files import sha256
from support.channels import add_package
from support.tiny import ADD_ON, member

MATRIX = {"a": ["demo-1.0-a"], "b": ["demo-1.0-b"], "extra/x": ["demo-1.0-x"]}


@pytest.fixture
def job(tmp_path):
    """The result of a job that built some variants from a source."""

    def call(name, *ids, source="1"):
        for id_ in ids:
            [output] = MATRIX[id_]
            package = add_package(tmp_path / name, "demo", build=output[-1], files={"built-by": name})
            record = BuildRecord(
                package=package.name,
                sha256=sha256(package),
                output=output,
                variant=id_,
                matrix=MATRIX,
                forgeline="0",
                inputs=Inputs(builder="", recipe="", pins={}, files={"source": source}, dependencies={}),
                environments={},
                tests="passed",
                skipped_tests=[],
            )
            write_record(record, package)
        return tmp_path / name

    return call


@pytest.fixture
def merge(forgeline, tmp_path):
    return lambda *words: forgeline(
        "ci", "merge", *words, "--output-dir", tmp_path / "channel", "--format", "json"
    )


def index(channel):
    return {
        name: entry
        for path in channel.glob("*/repodata.json")
        for name, entry in json.loads(path.read_text())["packages.conda"].items()
    }


def test_part_of_a_matrix_is_refused_and_the_rest_named(job, merge, tmp_path):
    outcome = merge(job("one", "b"))
    assert (outcome.status, outcome.rules) == (1, ["missing-variant"] * 2)
    assert [finding["variants"] for finding in outcome.json["findings"]] == [["a"], ["extra/x"]]
    assert not (tmp_path / "channel").exists()


def test_only_takes_a_part_on_purpose(job, merge, tmp_path):
    assert merge(job("one", "a", "extra/x"), "--only", "extra").status == 0
    assert list(index(tmp_path / "channel")) == ["demo-1.0-x.conda"]
    assert merge(tmp_path / "one", "--only", "c").status == 3


def test_a_folder_of_results_is_merged_and_may_be_again(job, merge, tmp_path):
    job("all/one", "a", "b")
    add_package(job("all/two", "b", "extra/x"), "foreign")
    assert merge(tmp_path / "all").status == 0
    first = index(tmp_path / "channel")
    assert len(first) == 4
    assert merge(tmp_path / "all/two", tmp_path / "all/one").status == 0
    assert index(tmp_path / "channel") == first


def test_different_packages_of_one_name_are_refused(job, merge, tmp_path):
    assert merge(job("one", *MATRIX), job("two", "b", source="2")).rules == ["package-clash"]
    assert merge(tmp_path / "one").status == 0
    published = index(tmp_path / "channel")
    assert merge(job("new", *MATRIX, source="2")).rules == ["package-clash"] * 3
    assert index(tmp_path / "channel") == published


def test_a_package_cut_short_is_refused(job, merge):
    package = job("one", *MATRIX) / "linux-64/demo-1.0-a.conda"
    package.write_bytes(package.read_bytes()[:100])
    assert merge(package.parent.parent).rules == ["damaged-package"]


def test_a_package_altered_in_the_channel_is_refused_until_it_is_deleted(job, merge, tmp_path):
    assert merge(job("one", *MATRIX)).status == 0
    published = index(tmp_path / "channel")
    package = tmp_path / "channel/linux-64/demo-1.0-a.conda"
    add_package(tmp_path / "other", "demo", build="a").replace(package)
    [finding] = merge(tmp_path / "one").json["findings"]
    assert (finding["rule"], finding["file"]) == ("damaged-package", str(package))
    assert "Delete it from the channel" in finding["fix"]
    package.unlink()
    assert merge(tmp_path / "one").status == 0
    assert index(tmp_path / "channel") == published


def test_folders_with_no_results_are_bad_input(merge, tmp_path):
    assert merge(tmp_path / "absent").status == 2
    assert merge(tmp_path).status == 2


@pytest.mark.real
def test_two_shards_merged_give_the_channel_of_one_build(tiny, merge, tmp_path):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    for name, arguments in (("whole", []), ("one", ["--shard", "1/2"]), ("two", ["--shard", "2/2"])):
        assert tiny.build(*arguments).status == 0
        shutil.move(tiny.output, tmp_path / name)
    assert merge(tmp_path / "one").rules == ["missing-variant"]
    assert merge(tmp_path / "one", tmp_path / "two").status == 0

    def described(channel):
        """All but the time stamps, and the checksums that cover them."""
        timed = ("timestamp", "sha256", "md5", "size")
        return {
            name: (
                {k: v for k, v in entry.items() if k not in timed},
                member(channel / "linux-64" / name, "info/paths.json"),
            )
            for name, entry in index(channel).items()
        }

    assert len(described(tmp_path / "whole")) == 3
    assert described(tmp_path / "channel") == described(tmp_path / "whole")


@pytest.mark.real
def test_the_present_matrix_counts_and_not_that_of_a_cached_package(tiny, merge, tmp_path):
    tiny.build()
    tiny.edit("recipe/conda_build_config.yaml", "- b", "- c")
    tiny.build("--only", "a")
    assert [finding["variants"] for finding in merge(tiny.output).json["findings"]] == [["c"]]
    tiny.build()
    assert merge(tiny.output).status == 0
    assert sorted(name.split("-")[2][0] for name in index(tmp_path / "channel")) == ["a", "c"]


@pytest.mark.real
def test_a_package_of_older_sources_or_headers_is_not_merged(tiny, merge, tmp_path):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    tiny.build()
    shutil.move(tiny.output, tmp_path / "old")
    tiny.write("src/tiny.h", "long tiny(void);\n")
    tiny.build("--only", "b")
    said = [
        finding["message"].splitlines()[1]
        for finding in merge(tmp_path / "old", tiny.output).json["findings"]
    ]
    assert ("from other sources" in said[0], "against other headers" in said[1], len(said)) == (True, True, 2)
    tiny.build()
    assert merge(tmp_path / "old", tiny.output).status == 0
    assert (
        member(next((tmp_path / "channel").glob("*/tiny-1.0-a*.conda")), "include/tiny.h")
        == "long tiny(void);"
    )


def test_builds_from_an_unpinned_source_are_compared_by_their_files(job, merge):
    assert merge(job("one", *MATRIX, source="unknown"), job("two", "b", source="unknown")).rules == [
        "package-clash"
    ]
