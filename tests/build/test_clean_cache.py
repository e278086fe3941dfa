from forgeline.build.work_folders import work_folder


def test_clean_shows_sizes_and_frees_only_what_is_named(home, write, forgeline):
    cache = write({"cache/ccache/a/b": "x" * 1000, "cache/tools/t": "x" * 10}) / "cache"
    parts = forgeline("clean", "--format", "json").json["parts"]
    assert {part["name"]: part["bytes"] for part in parts} == {"ccache": 1000, "tools": 10}
    assert forgeline("clean", "ccache").status == 0
    assert [path.name for path in cache.iterdir()] == ["tools"]
    assert forgeline("clean", "..").status == 2


def test_clean_spares_a_running_build_and_what_is_not_ours(home, write, forgeline):
    cache = write({"cache/work/abandoned/file": "", "cache/thesis.tex": ""}) / "cache"
    with work_folder("key", "label") as running:
        forgeline("clean", "--all")
        assert list(cache.glob("work/*/")) == [running]
    assert (cache / "thesis.tex").exists()
