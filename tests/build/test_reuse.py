"""`build --reuse`, from a folder and from a server."""

import json
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from support.tiny import ADD_ON, Tiny

pytestmark = pytest.mark.real

USES_TINY = "  run: [tiny * b_*]\ntests:\n  - script: grep one $PREFIX/share/tiny.txt\n"


@pytest.fixture
def second(tiny, tmp_path, forgeline):
    """Another checkout, at another depth, of a feedstock that is built."""
    tiny.write("recipe/add/recipe.yaml", ADD_ON + USES_TINY)
    assert tiny.statuses() == {"a": "built", "b": "built", "add": "built"}
    other = Tiny(tmp_path / "else/where", forgeline)
    other.upstream = tiny.upstream
    shutil.copytree(tiny.root / "recipe", other.root / "recipe", dirs_exist_ok=True)
    return other


@pytest.fixture
def served(tiny):
    handler = partial(SimpleHTTPRequestHandler, directory=tiny.output)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_second_checkout_builds_only_what_it_changes(tiny, second, served, forgeline, tmp_path):
    [first, *_] = second.build("--reuse", tiny.output, "--dry-run").json["results"]
    assert (first["reasons"][-1], second.output.exists()) == ("it can be reused", False)
    second.edit("recipe/add/recipe.yaml", "add-on.txt", "other.txt")
    assert second.statuses("--reuse", served) == {"a": "reused", "b": "reused", "add": "built"}
    assert second.package("tiny-*-a_*").read_bytes() == tiny.package("tiny-*-a_*").read_bytes()
    assert set(second.statuses().values()) == {"cached"}
    assert forgeline("ci", "merge", second.output, "--output-dir", tmp_path / "merged").status == 0


def test_a_package_is_tested_again_if_one_that_it_needs_has_changed(tiny, second):
    second.write("src/body.txt", "two\n")
    outcome = second.build("--reuse", tiny.output, "--only", "add")
    assert [result["status"] for result in outcome.json["results"]] == ["built", "failed"]
    assert "test-failed" in outcome.rules


def test_what_does_not_verify_is_built(tiny, second, caplog):
    tiny.package("tiny-*-a_*").write_bytes(b"other")
    [record] = tiny.output.glob("*/tiny-*-b_*.build.json")
    stored = json.loads(record.read_text())
    stored["inputs"]["builder"] = "rattler-build 0.1"
    record.write_text(json.dumps(stored))
    assert second.statuses("--reuse", tiny.output) == {"a": "built", "b": "built", "add": "reused"}
    assert "differs from its build record" in caplog.text


def test_a_channel_that_is_not_there_is_a_warning(tiny, tmp_path, caplog):
    assert tiny.statuses("--reuse", tmp_path / "absent", "--only", "a") == {"a": "built"}
    assert "there is no such folder" in caplog.text
