"""The builder reads a snapshot, and whatever else it reads is noticed."""

import hashlib
import io
import subprocess
import tarfile

import pytest

from forgeline.build.snapshot import Snapshot
from forgeline.util.line_ends import normalized
from support.mirror import serving
from support.tiny import member

pytestmark = pytest.mark.real


def script(tiny, text, source=""):
    tiny.write("recipe/recipe.yaml", f"package: {{name: tiny, version: '1'}}\n{source}\n")
    tiny.write("recipe/build.sh", text + "\n")
    tiny.write("recipe/conda_build_config.yaml", "")


def build(tiny):
    """The status, and the text of the file `seen` in the package."""
    outcome = tiny.build()
    assert outcome.status == 0, outcome.json["findings"]
    return outcome.json["results"][0]["status"], member(tiny.package("tiny-*"), "seen")


def reasons(tiny):
    return tiny.build("--dry-run").json["results"][0]["reasons"]


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "file").write_text(text)
    for arguments in (["init", "-b", "main"], ["add", "file"], ["commit", "-m", text]):
        git(folder, *arguments)


def test_an_edit_during_the_build_does_not_reach_it(tiny):
    tiny.write("recipe/data", "one")
    script(tiny, f"echo two > {tiny.root}/recipe/data; cp $RECIPE_DIR/data $PREFIX/seen")
    assert build(tiny) == ("built", "one")
    assert reasons(tiny) == ["files changed: data"]
    tiny.write("recipe/data", "one")
    assert reasons(tiny) == []


def test_a_source_at_an_absolute_path_is_not_vouched_for_after_an_edit_that_was_undone(tiny):
    body = tiny.root / "src/body.txt"
    script(tiny, f"cp body.txt $PREFIX/seen; echo one > {body}", f"source: {{path: {body.parent}}}")
    assert build(tiny) == ("built", "one")
    assert reasons(tiny) == ["files changed: ../src/body.txt"]


@pytest.mark.parametrize("keeps_access_times", [True, False])
def test_a_file_that_only_the_build_shows_to_be_an_input(tiny, monkeypatch, keeps_access_times):
    if not keeps_access_times:
        monkeypatch.setattr(Snapshot, "_keeps_access_times", lambda *_: False)
    tiny.write("tools/data", "one")
    script(tiny, 'cp -r "$(dirname "$RECIPE_DIR")/tools" copy; cp copy/data $PREFIX/seen; test ! -L copy')
    outcome = tiny.build()
    assert (outcome.status, outcome.rules) == (0, ["undeclared-input"])
    assert build(tiny) == ("cached", "one")
    tiny.write("tools/data", "two")
    assert reasons(tiny) == ["files changed: ../tools/data"]
    script(tiny, "cp data $PREFIX/seen", "source: {path: ../tools}")
    assert tiny.build().rules == []


@pytest.mark.parametrize("folder", ["home", "home/.config", "home/.cache", "home/.local/share", "settings"])
def test_a_folder_of_all_the_users_programs_is_no_input(tiny, tmp_path, monkeypatch, folder):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    named, private = tmp_path / folder / "tool/named.txt", tmp_path / folder / "browser/history"
    for path in (named, private):
        path.parent.mkdir(parents=True)
        path.write_text("one")
    script(tiny, f"export SETTINGS={tmp_path / folder}/; cp {named} $PREFIX/seen")
    assert build(tiny) == ("built", "one")
    [record] = tmp_path.rglob("*.build.json")
    assert "browser" not in record.read_text()
    private.write_text("two")
    assert build(tiny) == ("cached", "one")
    named.write_text("two")
    assert build(tiny) == ("built", "two")


def test_a_file_far_from_the_project_is_read_and_never_cached(tiny, tmp_path):
    (tmp_path / "deep").mkdir()
    tiny.root = tiny.root.rename(tmp_path / "deep/tiny")
    tiny.output = tiny.root / "output"
    (tmp_path / "far").write_text("one")
    script(tiny, "cd $RECIPE_DIR; cat ../../../far > $PREFIX/seen || true")
    assert build(tiny) == ("built", "one")
    assert reasons(tiny) == ["it reads ../../../far, which is outside the snapshot"]


def test_an_ignored_file_beside_a_recipe_at_the_projects_root(tiny):
    tiny.write(".git/HEAD", "")
    tiny.write(".gitignore", "local*\n")
    tiny.write("local.txt", "one")
    script(
        tiny,
        'cp "$(dirname "$RECIPE_DIR")/local.txt" $PREFIX/seen; test ! -e local.txt',
        "source: {path: ..}",
    )
    assert build(tiny) == ("built", "one")
    tiny.write("local.log", "")
    assert reasons(tiny) == []


def test_a_failure_names_the_users_own_file(tiny):
    tiny.write("recipe/helper.sh", "no-such-program\n")
    script(tiny, "bash $RECIPE_DIR/helper.sh")
    [finding] = tiny.build().json["findings"]
    assert "snapshot" not in finding["message"]
    assert "helper.sh: line 1: no-such-program" in finding["message"]


def test_a_repository_counts_only_for_a_build_that_asks_git(tiny):
    commit(tiny.root, "one")
    script(tiny, "cp file $PREFIX/seen", "source: {path: ..}")
    build(tiny)
    git(tiny.root, "tag", "v1")
    assert reasons(tiny) == []
    script(tiny, "git describe --tags --exact-match > $PREFIX/seen", "source: {path: ..}")
    assert build(tiny) == ("built", "v1")
    git(tiny.root, "tag", "--delete", "v1")
    git(tiny.root, "tag", "v2")
    assert reasons(tiny) == ["commits changed: ../.git"]


@pytest.mark.parametrize("pin", ["branch: main", "tag: v1"])
def test_a_branch_or_tag_is_cached_until_it_moves(tiny, tmp_path, pin):
    def release(text):
        commit(tmp_path / "library", text)
        git(tmp_path / "library", "tag", "--force", "--annotate", "-m", text, "v1")

    release("one")
    script(tiny, "cp file $PREFIX/seen", f"source: {{git: 'file://{tmp_path}/library', {pin}}}")
    assert [build(tiny), build(tiny)] == [("built", "one"), ("cached", "one")]
    release("two")
    assert build(tiny) == ("built", "two")
    (tmp_path / "library").rename(tmp_path / "gone")
    assert "is not pinned" in reasons(tiny)[0]


@pytest.mark.parametrize(("has_checksum", "downloads"), [(True, 1), (False, 4)])
def test_an_archive_is_downloaded_once_if_it_has_a_checksum(tiny, tmp_path, has_checksum, downloads):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.add(tiny.root / "src", "src")
    (tmp_path / "source.tar.gz").write_bytes(data.getvalue())
    checksum = f", sha256: {hashlib.sha256(data.getvalue()).hexdigest()}" * has_checksum
    with serving(tmp_path) as mirror:
        tiny.edit("recipe/recipe.yaml", "path: ../src", f"url: '{mirror.url}/source.tar.gz'{checksum}")
        assert tiny.statuses("--jobs", "3") == {"a": "built", "b": "built"}
        assert tiny.statuses(*["--force"] * has_checksum) == {"a": "built", "b": "built"}
    assert mirror.requests.count("/source.tar.gz") == downloads


def test_a_passed_in_secret_is_an_input_and_is_not_recorded(tiny, monkeypatch):
    text = "script: {secrets: [WORD], content: 'printf $WORD | wc -c > $PREFIX/seen'}"
    script(tiny, "", f"build: {{{text}}}")
    monkeypatch.setenv("WORD", "hunter2")
    assert [build(tiny), build(tiny)] == [("built", "7"), ("cached", "7")]
    assert "hunter2" not in next(tiny.output.glob("*/*.build.json")).read_text()
    monkeypatch.setenv("WORD", "hunter23")
    assert reasons(tiny) == ["environment variables changed: WORD"]


def test_only_a_scripts_line_ends_are_mended_and_with_a_warning(tiny):
    script(tiny, "")
    (tiny.root / "recipe/build.sh").write_bytes(b"echo caf\xe9 | od -An -tx1 > $PREFIX/seen\r\n")
    assert [tiny.build().rules, tiny.build().rules] == [["line-ends"]] * 2
    assert build(tiny) == ("cached", "63 61 66 e9 0a")


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (b"a\r\ncat <<E\r\nb\r\nE\r\n", b"a\ncat <<E\nb\nE\n"),
        (b"cat > a.bat <<'E'\nb\r\nE\nc\r\n", b"cat > a.bat <<'E'\nb\r\nE\nc\n"),
        (b"tr -d '\r' <a\n", b"tr -d '\r' <a\n"),
        (b"exit\r\n\0\r\n", b"exit\r\n\0\r\n"),
        (b"\xef\xbb\xbfa\rb\r", b"a\nb\n"),
        ("caf\u00e9\r\n".encode("utf-16"), "caf\u00e9\n".encode()),
    ],
)
def test_line_ends(saved, expected):
    assert normalized(saved) == expected


def test_a_source_keeps_what_its_build_files_look_for_of_submodules_and_the_feedstock(tiny):
    tiny.write("vendor/.git", "gitdir: ../.git/modules/vendor\n")
    tiny.write("make.sh", "set -e; test -e vendor/.git; cp recipe/conda_build_config.yaml $PREFIX/seen\n")
    script(tiny, "bash make.sh", "source: {path: ..}")
    tiny.write("recipe/conda_build_config.yaml", "# one")
    assert build(tiny) == ("built", "# one")
