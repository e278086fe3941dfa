import pytest

from forgeline.build.clean_cache import PARTS
from forgeline.build.work_folders import work_folder

HASH = "0123456789abcdef" * 4
# Release 1 wrote the same, but for sources and binaries.
OURS = [
    f"work/{HASH[:20]}/bld/file",
    "logs/test-a-1-0.conda.log",
    f"ccache/0/1/{HASH[:38]}",
    "ccache/0/stats",
    f"downloads/{HASH[:16]}/a-1-0.conda",
    f"downloads/{HASH[:16]}/.b-1-0.conda.0123abcd.partial",
    f"sources/rattler-build-{HASH[:16]}/files/source.tar.gz",
    f"binaries/{HASH[:12]}/{HASH}.package",
    f"info/{HASH}-run_exports.json",
    f"renders/{HASH}.json",
    f"solves/{HASH}.json",
    "rattler/pkgs/a-1-0/info/index.json",
    "rattler/pkgs/a-1-0.lock",
    "rattler/repodata/0123abcd.info.json",
    "conda-packages/a-1-0/info/index.json",
    "conda-packages/urls.txt",
    "uv/cache/CACHEDIR.TAG",
    "tools/ccache-0123abcd/conda-meta/forgeline-receipt-v1",
]
LOCK = f"work/{HASH[:20]}.lock"

pytestmark = pytest.mark.usefixtures("home")


def left(cache):
    return sorted(str(path.relative_to(cache)) for path in cache.rglob("*") if path.is_file())


def test_clean_shows_sizes_and_frees_only_what_is_named(write, forgeline):
    cache = write({f"cache/{name}": "x" * 10 for name in (*OURS, LOCK)}) / "cache"
    (cache / "ccache/lock").mkdir()
    sizes = {part["name"]: part["bytes"] for part in forgeline("clean", "--format", "json").json["parts"]}
    assert list(sizes) == list(PARTS)
    assert (sizes["ccache"], sizes["tools"]) == (20, 10)
    assert forgeline("clean", "ccache").status == 0
    assert {path.name for path in cache.iterdir()} == PARTS.keys() - {"ccache"}
    assert forgeline("clean", "..").status == 2


def test_clean_leaves_a_users_files_among_ours(write, forgeline):
    theirs = [f"{part}/{name}" for part in PARTS for name in ("notes.json", "my-own-folder/a-1-0.conda")]
    theirs += ["thesis.tex", f"work/{HASH[:40]}/checkout", "tools/gcc-20240101/bin/gcc", "ccache/0/notes"]
    theirs += [f"downloads/{HASH[:16]}/notes", "rattler/cache/pkgs/a-1-0.lock", "logs/test-results.log"]
    cache = write({f"cache/{name}": "" for name in (*OURS, LOCK, *theirs)}) / "cache"
    assert "left alone" in forgeline("clean", "--all").out
    assert left(cache) == sorted([*theirs, LOCK])


@pytest.mark.parametrize("linked", ["tools", "tools/ccache-0123abcd", "work", f"downloads/{HASH[:16]}"])
def test_clean_follows_no_link(linked, write, forgeline, tmp_path):
    cache = write({f"cache/{name}": "" for name in (*OURS, LOCK)}) / "cache"
    before = left(elsewhere := (cache / linked).rename(tmp_path / "elsewhere"))
    (cache / linked).symlink_to(elsewhere)
    assert forgeline("clean", "--all").status == 0
    assert left(elsewhere) == before
    assert (cache / linked).is_symlink()


def test_clean_leaves_a_ccache_that_was_there_first(write, forgeline):
    cache = write({"cache/ccache/0/stats": ""}) / "cache"
    for _ in range(2):
        forgeline("clean", "--all")
        assert (cache / "ccache/0/stats").exists()
        with work_folder("key", "label"):
            pass


def test_clean_spares_a_running_build(write, forgeline):
    cache = write({f"cache/{name}": "" for name in (OURS[0], LOCK)}) / "cache"
    with work_folder("key", "label") as running:
        forgeline("clean", "--all")
        assert list(cache.glob("work/*/")) == [running]


@pytest.mark.real
def test_clean_knows_all_that_a_build_leaves(tiny, forgeline, tmp_path):
    tiny.write("src/hook.sh", "test $1 = a\n")
    assert tiny.statuses() == {"a": "built", "b": "failed"}
    assert forgeline("test", tiny.output, "-c", tiny.upstream).status == 0
    parts = forgeline("clean", "--all", "--format", "json").json["parts"]
    assert [path for part in parts for path in part["foreign"]] == []
    assert [name for name in left(tmp_path / "cache") if not name.endswith(".lock")] == []
