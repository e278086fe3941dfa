import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from forgeline import __version__
from forgeline.ci import WORKFLOW_PATH, install_findings, workflow
from forgeline.errors import InputError
from support.tiny import ADD_ON

OURS = Path(__file__).parents[2] / WORKFLOW_PATH


def test_our_workflow_is_what_the_command_writes():
    assert OURS.read_text() == workflow(stages=3, install=".")


@pytest.mark.real
def test_actionlint_passes_ours_and_one_with_every_option(conda_prefix, tmp_path):
    tools = conda_prefix("actionlint", "jq", "shellcheck") / "bin"
    full = tmp_path / "full.yml"
    full.write_text(
        workflow(stages=3, directory="it's é", gpu_runner="self-hosted, linux", install="a @ file:///b")
    )
    command = [tools / "actionlint", f"-shellcheck={tools / 'shellcheck'}", OURS, full]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize(
    "options",
    [{"directory": "${{ secrets.X }}"}, {"gpu_runner": "a\nb"}, {"install": "git+https://a:b@host/c"}],
)
def test_what_would_not_stay_text_or_secret_is_refused(options):
    with pytest.raises(InputError) as raised:
        workflow(**options)
    assert raised.value.fix


@pytest.fixture
def installed_from(write, monkeypatch):
    """Make forgeline look installed, with this direct_url.json or with none."""

    def call(origin):
        written = {"site/forgeline-0.dist-info/METADATA": "Name: forgeline\n"}
        if origin:
            written["site/forgeline-0.dist-info/direct_url.json"] = json.dumps(origin)
        monkeypatch.syspath_prepend(write(written) / "site")

    return call


WHEEL = {"url": "file:///dist/forgeline.whl", "archive_info": {}}
COMMIT = {"vcs": "git", "commit_id": "abc"}


@pytest.mark.parametrize(
    ("origin", "requirement", "warned"),
    [
        (None, f"forgeline=={__version__}", False),
        (
            {"url": "https://example.org/f", "vcs_info": COMMIT},
            "forgeline @ git+https://example.org/f@abc",
            False,
        ),
        ({"url": "file:///clone", "vcs_info": COMMIT}, f"forgeline=={__version__}", True),
        ({"url": "file:///clone", "dir_info": {}}, f"forgeline=={__version__}", True),
        (WHEEL, f"forgeline=={__version__}", True),
    ],
)
def test_init_warns_if_ci_may_not_find_this_forgeline(
    installed_from, write, forgeline, origin, requirement, warned
):
    installed_from(origin)
    root = write({"CMakeLists.txt": "project(a)"})
    outcome = forgeline("init", root, "--format", "json")
    assert (outcome.status, "unreachable-forgeline" in outcome.rules) == (0, warned)
    assert yaml.safe_load((root / WORKFLOW_PATH).read_text())["env"]["FORGELINE_REQUIREMENT"] == requirement


@pytest.mark.parametrize(
    ("install", "warned"),
    [
        *((text, False) for text in (".", "ci/f.whl", "forgeline>=1", "git+https://example.org/f@abc")),
        *((text, True) for text in ("../outside.whl", "absent.whl", "{}/ci/f.whl", "forgeline @ file:///f")),
    ],
)
def test_a_path_that_a_checkout_would_lack_is_reported(write, install, warned):
    top = write({"outside.whl": "", "top/.git": "", "top/ci/f.whl": ""}) / "top"
    assert any(install_findings(top / WORKFLOW_PATH, top / "ci", install.format(top))) == warned


@pytest.mark.real
def test_the_warning_goes_once_its_advice_is_taken(installed_from, tiny, forgeline):
    installed_from(WHEEL)
    [finding] = forgeline("ci", "workflow", tiny.root, "--format", "json").json["findings"]
    assert f"forgeline ci workflow {tiny.root} --force --install" in finding["fix"]
    tiny.write("f.whl", "")
    assert (
        forgeline("ci", "workflow", tiny.root, "--force", "--install", "f.whl", "--format", "json").rules
        == []
    )


@pytest.mark.real
def test_an_existing_workflow_is_kept_without_force(tiny, forgeline):
    tiny.write(WORKFLOW_PATH, "mine")
    refused = forgeline("ci", "workflow", tiny.root)
    assert (refused.status, WORKFLOW_PATH in refused.err) == (2, True)
    assert (tiny.root / WORKFLOW_PATH).read_text() == "mine"
    assert forgeline("ci", "workflow", tiny.root, "--force", "--gpu-runner", "gpu").status == 0
    assert list(yaml.safe_load((tiny.root / WORKFLOW_PATH).read_text())["jobs"]) == [
        "check",
        "build-1",
        "test-gpu",
        "merge",
    ]


class Runner:
    """Runs a workflow's own scripts, with folders standing in for the artifact service."""

    def __init__(self, root, folder, programs):
        self.root, self.folder, self.artifacts = root, folder, folder / "artifacts"
        self.jobs = yaml.safe_load((root / WORKFLOW_PATH).read_text())["jobs"]
        self.path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        self.outputs = {}

    def run(self, name, matrix=None):
        temp = self.folder / f"{name}-{matrix and matrix['slug']}"
        temp.mkdir()
        values = {f"needs.check.outputs.{key}": value for key, value in self.outputs.items()}
        values |= {f"matrix.{key}": value for key, value in (matrix or {}).items()}
        values |= {
            "toJSON(matrix)": json.dumps(matrix),
            "runner.temp": str(temp),
            "github.event.pull_request.base.sha": "",
        }

        def filled(entries):
            return {k: re.sub(r"\$\{\{ (.*?) }}", lambda m: values[m[1]], str(v)) for k, v in entries.items()}

        for step in self.jobs[name]["steps"]:
            if "forgeline " in step.get("run", ""):
                self._shell(step["run"], filled(step.get("env", {})), temp)
            elif "upload-artifact" in step.get("uses", ""):
                self._upload(filled(step["with"]), temp / "channel")
            elif "download-artifact" in step.get("uses", ""):
                shutil.copytree(self.artifacts, filled(step["with"])["path"])

    def _shell(self, script, variables, temp):
        (output := temp / "output").touch()
        variables |= {"PATH": self.path, "RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(output)}
        command = [
            "bash",
            "-eo",
            "pipefail",
            "-c",
            f'forgeline() {{ "$0" -m forgeline "$@"; }}\n{script}',
            sys.executable,
        ]
        done = subprocess.run(
            command, cwd=self.root, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        self.outputs |= dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _upload(self, inputs, channel):
        for pattern in inputs["path"].splitlines():
            for path in channel.glob(pattern.removeprefix(str(channel)).lstrip("/") or "*/*"):
                place = self.artifacts / inputs["name"] / path.relative_to(channel)
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, place)


@pytest.fixture(scope="session")
def jq(conda_prefix):
    return conda_prefix("actionlint", "jq", "shellcheck") / "bin"


@pytest.mark.real
def test_the_workflows_scripts_build_the_whole_channel_in_stages(jq, tiny, forgeline, tmp_path):
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    tiny.edit(
        "recipe/conda_build_config.yaml",
        "flavour:",
        f"channel_sources:\n  - {tiny.upstream.as_uri()}\nflavour:",
    )
    assert forgeline("ci", "workflow", tiny.root).status == 0
    runner = Runner(tiny.root, tmp_path, jq)
    runner.run("check")
    for stage in (1, 2):
        for matrix in json.loads(runner.outputs[f"stage{stage}"]):
            runner.run(f"build-{stage}", matrix)
    runner.run("merge")
    merged = json.loads((runner.artifacts / "channel/linux-64/repodata.json").read_text())["packages.conda"]
    assert sorted(entry["name"] for entry in merged.values()) == ["add-on", "tiny", "tiny"]
    [needed] = runner.artifacts.glob("packages-b/*/*.conda")
    assert (runner.artifacts / "packages-add/linux-64" / needed.name).read_bytes() == needed.read_bytes()
