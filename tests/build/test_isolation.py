import fcntl
import signal
import socket
import time
from pathlib import Path

import pytest

from support.scripted import findings
from support.tiny import member

pytestmark = pytest.mark.real

LOOK = """\
{{
(: </dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo network
cat {secret} 2>/dev/null
command -v gcc make >/dev/null && echo tools
ls /usr/bin/*gcc* /usr/include/stdio.h /usr/lib/gcc >/dev/null 2>&1 && echo toolchain
echo end
}}"""


@pytest.fixture
def look(home):
    """A shell command that prints what it can reach."""
    secret = Path.home() / "notes" / "secret"
    secret.parent.mkdir(parents=True)
    secret.write_text("home\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield LOOK.format(port=server.getsockname()[1], secret=secret) + " | xargs || true"


def test_scripts_and_tests_reach_only_their_inputs(isolating, scripted, look, tmp_path):
    (data := tmp_path / "data" / "table").parent.mkdir()
    data.write_text("table\n")
    tiny = scripted(
        f"({look}) > $PREFIX/seen\ncat linked > $PREFIX/table\n(echo >> {data}) || true\n"
        "touch $CCACHE_DIR/written\n$CMAKE_C_COMPILER_LAUNCHER --version\n",
        test=f"echo SKIPPED $({look})",
    )
    (tiny.root / "recipe/linked").symlink_to(data)
    tiny.edit("src/script.sh", "cat linked", "cat $RECIPE_DIR/linked")
    [result] = tiny.build("--isolate").json["results"]
    assert (result["status"], result["skipped_tests"]) == ("built", ["SKIPPED end"])
    assert [member(tiny.package("tiny-*"), name) for name in ("seen", "table")] == ["end", "table"]
    assert data.read_text() == "table\n"
    assert next(tmp_path.rglob("ccache/written"), None)


def test_a_package_from_outside_the_sandbox_is_built_again(isolating, tiny, look):
    tiny.write("src/hook.sh", f"({look}) > $PREFIX/seen")
    assert tiny.statuses("--only", "a") == {"a": "built"}
    assert member(tiny.package("tiny-*"), "seen").startswith("network home")
    [result] = tiny.build("--only", "a", "--isolate", "--verify").json["results"]
    assert (result["status"], result["reasons"]) == ("built", ["it was built without --isolate"])
    assert (member(tiny.package("tiny-*"), "seen"), result["verified"]) == ("end", True)
    assert tiny.statuses("--only", "a") == tiny.statuses("--only", "a", "--isolate") == {"a": "cached"}


def test_a_failure_names_the_requirement_and_keeps_the_flag(isolating, tiny):
    tiny.write("src/hook.sh", "/usr/bin/g++ a.cpp")
    [failure] = findings(tiny.build("--only", "a", "--isolate"), "build-failed")
    assert "Add `${{ compiler('cxx') }}` to the recipe's `build` requirements" in failure["fix"]
    assert failure["fix"].endswith(" --isolate --only a")


def test_a_project_file_that_the_recipe_does_not_name_is_found(isolating, tiny):
    tiny.write("tools/word", "found\n")
    tiny.write("src/hook.sh", "cat $RECIPE_DIR/../tools/word > $PREFIX/seen")
    assert tiny.statuses("--only", "a", "--isolate") == {"a": "built"}
    assert member(tiny.package("tiny-*"), "seen") == "found"


def test_nushell_is_isolated_although_bash_does_not_start_it(isolating, tiny, look):
    tiny.release("nushell", "1.0", files={"bin/nu": f"#!/bin/bash\n({look}) > $PREFIX/seen\n"})
    tiny.write(
        "recipe/recipe.yaml",
        'package: {name: tiny, version: "1.0"}\nrequirements: {build: [nushell]}\n'
        "build: {script: {interpreter: nu, content: ls}}\n",
    )
    assert tiny.build("--isolate").status == 0
    assert member(tiny.package("tiny-*"), "seen") == "end"


@pytest.mark.parametrize(
    "section",
    [
        "build: {script: {env: {PATH: /bin}, content: ls}}",
        "tests: [script: {env: {PATH: /bin}, content: ls}]",
    ],
)
def test_a_script_that_would_miss_the_sandbox_is_refused(isolating, tiny, section):
    tiny.write("recipe/recipe.yaml", f'package: {{name: tiny, version: "1.0"}}\n{section}\n')
    outcome = tiny.build("--isolate")
    assert (outcome.status, "sets PATH under `env`" in outcome.out) == (2, True)


def test_nothing_is_built_where_a_sandbox_cannot_start(tiny, monkeypatch):
    tiny.write("bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n")
    (tiny.root / "bwrap").chmod(0o755)
    monkeypatch.setenv("FORGELINE_BUBBLEWRAP", str(tiny.root / "bwrap"))
    outcome = tiny.build("--isolate")
    [error] = outcome.json["findings"]
    assert (outcome.status, tiny.output.exists()) == (4, False)
    assert "uid map: Permission denied" in error["message"]
    assert "user namespaces" in error["fix"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_sandbox_ends_with_forgeline(isolating, tiny, tmp_path, monkeypatch, ending):
    monkeypatch.setenv("CCACHE_DIR", str(shared := tmp_path / "shared"))
    tiny.write("src/hook.sh", "cd $CCACHE_DIR; setsid flock held sh -c 'touch started; sleep 600'")
    with tiny.start("--only", "a", "--isolate") as child:
        while not (shared / "started").exists():
            assert child.poll() is None, child.stdout.read()
            time.sleep(0.05)
        child.send_signal(ending)
        child.communicate()
    with (shared / "held").open() as held:
        for _ in range(1200):
            try:
                return fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
    pytest.fail("the script is still running")
