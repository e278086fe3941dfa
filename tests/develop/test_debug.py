"""`forgeline debug` and `build --source`, under both builders."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support.folders import contents
from support.recipes import feedstock, recipe
from support.tiny import member

pytestmark = pytest.mark.real

INSTALL = "mkdir -p $PREFIX/share; cp body.txt $PREFIX/share/tiny.txt\n"


def debug(forgeline, tiny, line, *options):
    return forgeline("debug", *tiny.argv(*options)[1:], "--", "bash", "-ec", line)


def test_break_a_compile_enter_it_mend_it_and_build(compiler, scripted, forgeline):
    tiny = scripted(
        f"export PATH={compiler}/bin:$PATH\nmkdir build\nmake CC=gcc\n"
        "mkdir -p $PREFIX/share; ./tiny > $PREFIX/share/tiny.txt"
    )
    tiny.write("src/Makefile", "tiny: first.o second.o\n\t$(CC) -o $@ $^\n")
    tiny.write("src/first.c", '#include <stdio.h>\nint two(void);\nint main(void) { printf("%d", two()); }\n')
    tiny.write("src/second.c", "int two(void) { return too; }\n")
    [failure] = [f for f in tiny.build().json["findings"] if f["rule"] == "build-failed"]
    command = shlex.split(re.search(r"to work in it: forgeline (.*)", failure["message"])[1])
    before = contents(tiny.output)

    inside = forgeline(
        *command, "--", "bash", "-ec", "sed -i s/too/2/ second.c; rerun; cat $PREFIX/share/tiny.txt"
    )
    assert (inside.status, inside.out[-1]) == (0, "2")
    assert ("second.c" in inside.out, "first.c" in inside.out) == (True, False)
    assert contents(tiny.output) == before
    assert tiny.statuses() == {"default": "failed"}

    tiny.edit("src/second.c", "too", "2")
    assert tiny.statuses() == {"default": "built"}
    assert tiny.installed("tiny", "share/tiny.txt") == "2"


@pytest.fixture(scope="session")
def compiler(conda_prefix):
    return conda_prefix("gcc=14", "make")


def test_without_a_failure_it_sets_up_what_the_script_would_see(scripted, forgeline, tmp_path):
    tiny = scripted(f"env -0 > {tmp_path}/script\n{INSTALL}")
    assert (
        debug(
            forgeline,
            tiny,
            f"env -0 > {tmp_path}/shell; test -f body.txt; ls $PREFIX/conda-meta/lib-*; exit 7",
        ).status
        == 7
    )
    assert not (tmp_path / "script").exists()
    assert not tiny.output.exists()
    tiny.build()
    script, shell = (
        dict(e.split("=", 1) for e in (tmp_path / name).read_text().split("\0") if e)
        for name in ("script", "shell")
    )
    differing = {name for name in script if script[name] != shell.get(name)}
    in_any_order = {"extend_keys", "ignore_build_only_deps"}
    assert differing <= {"_", "SHLVL", "OLDPWD", "TERM", "PATH", "SOURCE_DATE_EPOCH", *in_any_order}
    assert shell["PATH"].startswith(script["PATH"])


def test_a_tests_environment_after_a_failure_and_after_a_build(scripted, forgeline):
    tiny = scripted(INSTALL, test="grep two $PREFIX/share/tiny.txt")
    assert "First run `forgeline build" in debug(forgeline, tiny, "true", "--test").err
    assert tiny.statuses() == {"default": "failed"}
    assert (
        debug(forgeline, tiny, "echo two > $PREFIX/share/new; mv $PREFIX/share/{new,tiny.txt}; rerun").status
        == 0
    )
    tiny.write("src/body.txt", "two\n")
    assert tiny.statuses() == {"default": "built"}
    assert debug(forgeline, tiny, "cat $PREFIX/share/tiny.txt", "--test").out == "two\n"


def test_a_secret_is_there_in_the_shell_and_not_on_disk(tiny, forgeline, monkeypatch, tmp_path):
    monkeypatch.setenv("API_TOKEN", secret := "Zk3vQ8xLw2Rt7NbH5mYc")
    tiny.write("recipe/recipe.yaml", recipe("build:\n  script: {content: 'false', secrets: [API_TOKEN]}"))
    tiny.build()
    outcome = debug(forgeline, tiny, f"test $API_TOKEN = {secret}; ! grep -rF $API_TOKEN ../../../..")
    assert outcome.status == 0


def test_one_package_of_several(tiny, forgeline):
    outputs = "".join(
        f"  - package: {{name: {name}}}\n    build: {{script: echo {name}}}\n" for name in ("one", "two")
    )
    tiny.write("recipe/recipe.yaml", f'recipe: {{name: tiny, version: "1"}}\noutputs:\n{outputs}')
    assert debug(forgeline, tiny, "echo $PKG_NAME", "--package", "two").out == "two\n"
    assert "Name one of: one, two" in debug(forgeline, tiny, "true", "--package", "three").err


def test_a_shell_on_a_terminal(tiny):
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-m", "forgeline", "debug", *map(str, tiny.argv("--only", "b")[1:])]
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as child:
        os.write(ours, b"echo flavour=$flavour; exit 3\n")
    shown = os.read(ours, 2**16).decode()
    assert (child.returncode, "flavour=b" in shown, "`rerun`" in shown, "--test" in shown) == (
        3,
        True,
        True,
        True,
    )


@pytest.mark.parametrize("file", ["recipe.yaml", "meta.yaml"])
@pytest.mark.parametrize("kind", ["folder", "archive"])
def test_another_source_with_the_recipe_unedited(conda_build, tiny, monkeypatch, file, kind):
    monkeypatch.setenv("FORGELINE_CONDA_BUILD", str(conda_build))
    shutil.rmtree(tiny.root / "recipe")
    version = '${{ "1.0" }}'.removeprefix("$" * (file == "meta.yaml"))
    text = recipe(
        f"source:\n  - url: file:///absent/tiny-{version}.tgz\n    sha256: {'a' * 64}\n"
        "    patches:\n      - a.patch",
        name="tiny",
    )
    patch = "--- a/body.txt\n+++ b/body.txt\n@@ -1 +1,2 @@\n one\n+patched\n"
    for name, content in (feedstock(text, file=file, build_sh=INSTALL) | {"recipe/a.patch": patch}).items():
        tiny.write(name, content)
    source = (
        tiny.root / "src"
        if kind == "folder"
        else shutil.make_archive(tiny.root / "mine", "gztar", tiny.root, "src")
    )
    before = contents(tiny.root / "recipe")

    assert tiny.statuses("--source", source) == {"default": "built"}
    assert member(package := tiny.package("tiny-*"), "share/tiny.txt") == "one\npatched"
    assert json.loads(package.with_suffix(".conda.build.json").read_text())["source"] in (
        "src",
        "mine.tar.gz",
    )
    assert tiny.statuses("--source", source) == {"default": "cached"}
    assert (tiny.statuses("--dry-run"), contents(tiny.root / "recipe")) == ({"default": "pending"}, before)
