import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from forgeline import __version__
from forgeline.builders import tools
from forgeline.ci import WORKFLOW_PATH, CiJob, fit_workflow, install_findings, workflow
from forgeline.errors import InputError
from support.channels import add_package
from support.pe_files import exe
from support.tiny import ADD_ON

OURS = Path(__file__).parents[2] / WORKFLOW_PATH


def test_our_workflow_is_what_the_command_writes():
    assert OURS.read_text() == workflow(stages=3, install=".", branch="main")


@pytest.mark.real
def test_actionlint_passes_ours_and_one_with_every_option(conda_prefix, tmp_path):
    tools = conda_prefix("actionlint", "jq", "shellcheck") / "bin"
    full = tmp_path / "full.yml"
    full.write_text(
        workflow(
            stages=3,
            directory="it's é",
            gpu_runner="self-hosted, linux",
            install="a @ file:///b",
            branch="c++/dev",
            publish_to="s3://a/b",
            platforms=["linux-64", "linux-aarch64", "win-64"],
        )
    )
    (windows := tmp_path / "windows.yml").write_text(workflow(platforms=["win-64"]))
    command = [tools / "actionlint", f"-shellcheck={tools / 'shellcheck'}", OURS, full, windows]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize(
    "options",
    [
        {"directory": "${{ secrets.X }}"},
        {"gpu_runner": "a\nb"},
        {"install": "git+https://a:b@host/c"},
        {"publish_to": "quetz://a:b@host/c"},
        {"platforms": ["osx-arm64"]},
    ],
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
        "release",
    ]


class Runner:
    """Runs a workflow's own scripts, with folders standing in for the artifact service."""

    def __init__(self, root, folder, programs, base=""):
        self.base = base
        self.root, self.folder, self.artifacts = root, folder, folder / "artifacts"
        self.jobs = yaml.safe_load((root / WORKFLOW_PATH).read_text())["jobs"]
        self.path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        self.outputs = {}

    def run_builds(self):
        self.run("check")
        for name in (name for name in self.jobs if name.startswith(("build-", "windows-"))):
            for matrix in json.loads(self.outputs[name.replace("build-", "stage").replace("-", "")]):
                self.run(name, matrix)
        self.run("merge")
        index = json.loads((self.artifacts / "channel/linux-64/repodata.json").read_text())
        return sorted(entry["name"] for entry in index["packages.conda"].values())

    def run(self, name, matrix=None, **variables):
        temp = Path(tempfile.mkdtemp(dir=self.folder))
        values = {f"needs.check.outputs.{key}": value for key, value in self.outputs.items()}
        values |= {f"matrix.{key}": value for key, value in (matrix or {}).items()}
        values |= {"toJSON(matrix)": json.dumps(matrix), "runner.temp": str(temp), "vars.CHANNEL_URL": ""}
        values |= {"github.event.pull_request.base.sha": self.base}

        def filled(entries):
            return {k: re.sub(r"\$\{\{ (.*?) }}", lambda m: values[m[1]], str(v)) for k, v in entries.items()}

        for step in self.jobs[name]["steps"]:
            if "matrix.artifacts != ''" in step.get("if", "") and not matrix["artifacts"]:
                continue
            if step.get("shell") == "python":
                script = shlex.join([sys.executable, "-c", step["run"]])
                self._shell(script, filled(step["env"]) | variables, temp)
            elif "forgeline " in step.get("run", ""):
                self._shell(step["run"], filled(step.get("env", {})) | variables, temp)
            elif "upload-artifact" in step.get("uses", ""):
                self._upload(filled(step["with"]), temp / "channel")
            elif "download-artifact" in step.get("uses", ""):
                self._download(filled(step["with"]))

    def _download(self, inputs):
        """As with the action, a single artifact gets no folder of its own."""
        start, _, choices = inputs.get("pattern", inputs.get("name")).removesuffix("}").partition("{")
        found = [path for end in choices.split(",") for path in self.artifacts.glob(start + end)]
        for path in found:
            shutil.copytree(path, Path(inputs["path"], path.name if len(found) > 1 else ""))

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


@pytest.fixture
def staged(tiny):
    """With an add-on, and so two stages."""
    tiny.write("recipe/add/recipe.yaml", ADD_ON)
    tiny.edit(
        "recipe/conda_build_config.yaml",
        "flavour:",
        f"channel_sources:\n  - {tiny.upstream.as_uri()}\nflavour:",
    )
    return tiny


@pytest.fixture(scope="session")
def indexer():
    return tools.executable("rattler-index", "python")


@pytest.mark.real
def test_the_workflows_scripts_build_in_stages_and_release(
    jq, indexer, staged, forgeline, tmp_path, monkeypatch
):
    assert forgeline("ci", "workflow", staged.root, "--publish-to", tmp_path / "site").status == 0
    runner = Runner(staged.root, tmp_path, jq)
    assert runner.run_builds() == ["add-on", "tiny", "tiny"]
    [needed] = runner.artifacts.glob("packages-b/*/*.conda")
    assert (runner.artifacts / "packages-add/linux-64" / needed.name).read_bytes() == needed.read_bytes()

    monkeypatch.setenv("FORGELINE_RATTLER_INDEX", str(indexer))
    (tmp_path / "home/.condarc").write_text(
        f"custom_multichannels: {{conda-forge: [{staged.upstream.as_uri()}]}}"
    )
    with pytest.raises(AssertionError, match="tag-mismatch"):
        runner.run("release", GITHUB_REF_NAME="v1.1")
    runner.run("release", GITHUB_REF_NAME="v1.0")
    assert len(list(tmp_path.glob("site/linux-64/*.conda"))) == 3


@pytest.mark.real
def test_the_last_stage_builds_what_a_stage_added_later_lacks(jq, staged, forgeline, tmp_path):
    assert forgeline("ci", "workflow", staged.root).status == 0
    third = (
        "package: {name: third, version: '1.0'}\nbuild: {script: 'true'}\nrequirements: {host: [add-on]}\n"
    )
    staged.write("recipe/third/recipe.yaml", third)
    assert Runner(staged.root, tmp_path, jq).run_builds() == ["add-on", "third", "tiny", "tiny"]


@pytest.mark.real
@pytest.mark.full
def test_with_a_channel_to_reuse_a_pull_request_ends_with_the_whole_matrix(
    jq, indexer, staged, forgeline, tmp_path, monkeypatch
):
    monkeypatch.setenv("FORGELINE_RATTLER_INDEX", str(indexer))
    monkeypatch.setenv("REUSE_CHANNEL", str(site := tmp_path / "site"))
    conda_forge = f"custom_multichannels: {{conda-forge: [{staged.upstream.as_uri()}]}}"
    (tmp_path / "home/.condarc").write_text(conda_forge)
    assert forgeline("ci", "workflow", staged.root, "--publish-to", site).status == 0
    (release := Runner(staged.root, tmp_path, jq)).run_builds()
    release.run("release", GITHUB_REF_NAME="v1.0")
    staged.edit("recipe/add/recipe.yaml", "add-on.txt", "other.txt")
    shutil.rmtree(release.artifacts)
    assert Runner(staged.root, tmp_path, jq, base="0" * 40).run_builds() == ["add-on", "tiny", "tiny"]
    packages = sorted(release.artifacts.glob("channel/linux-64/*.conda"))
    are_released = [one.read_bytes() == (site / "linux-64" / one.name).read_bytes() for one in packages]
    assert are_released == [False, True, True]


@pytest.mark.real
def test_variants_can_share_a_job(jq, staged, forgeline, tmp_path):
    assert forgeline("ci", "workflow", staged.root).status == 0
    staged.edit(WORKFLOW_PATH, "--stages 2", "--stages 2 --max-jobs 2")
    runner = Runner(staged.root, tmp_path, jq)
    assert runner.run_builds() == ["add-on", "tiny", "tiny"]
    assert [job["ids"] for job in json.loads(runner.outputs["stage1"])] == [["a", "b"]]


@pytest.fixture
def windows_conda(tiny, tmp_path, monkeypatch):
    """Stands in for the conda of a Windows runner. `conda run` starts this machine's rattler-build."""
    (conda := tmp_path / "miniconda/Scripts/conda").parent.mkdir(parents=True)
    builder = shlex.quote(str(tools.executable("rattler-build")))
    conda.write_text(f'#!/bin/sh\n[ "$1" = create ] && exit\nshift 5\nexec {builder} "$@"\n')
    conda.chmod(0o755)
    monkeypatch.setenv("CONDA", str(conda.parents[1]))


@pytest.mark.real
@pytest.mark.usefixtures("windows_conda")
def test_three_platforms_are_built_audited_and_merged(jq, tiny, forgeline, tmp_path):
    def recipe(name, rest):
        return f"package: {{name: {name}, version: '1.0'}}\n{rest}\n"

    shutil.rmtree(tiny.root / "recipe")
    tiny.write("recipe/conda_build_config.yaml", f"channel_sources:\n  - {tiny.upstream.as_uri()}\n")
    tiny.write("recipe/recipe.yaml", recipe("base", "build: {string: same, script: 'true'}"))
    tiny.write("recipe/data/recipe.yaml", recipe("data", "build: {noarch: generic, script: 'true'}"))
    tiny.write(
        "recipe/add/recipe.yaml", recipe("add", "build: {script: 'true'}\nrequirements: {host: [base]}")
    )
    platforms = ("linux-64", "linux-aarch64", "win-64")
    assert forgeline("ci", "workflow", tiny.root, *(f"--platform={name}" for name in platforms)).status == 0
    runner = Runner(tiny.root, tmp_path, jq)
    assert runner.run_builds() == ["add", "base"]
    jobs = [job for key in ("stage1", "windows1") for job in json.loads(runner.outputs[key])]
    assert {job["runner"] for job in jobs} == {"ubuntu-latest", "ubuntu-24.04-arm", "windows-latest"}
    merged = [path.parent.name for path in runner.artifacts.glob("channel/*/*.build.json")]
    assert sorted(merged) == sorted([*platforms, *platforms, "noarch"])

    # The other platforms have a package of that name, which must not stand in for it.
    (runner.artifacts / "channel/win-64/base-1.0-same.conda").unlink()
    outcome = forgeline("ci", "merge", runner.artifacts / "channel", "--output-dir", tmp_path / "again")
    assert (outcome.status, "win-64:default is missing" in outcome.out) == (1, True)


@pytest.mark.real
def test_only_sound_packages_of_the_matrix_are_adopted(tiny, forgeline, tmp_path):
    tiny.write("recipe/recipe.yaml", "package: {name: app, version: '1'}\nbuild: {string: '0'}\n")
    command = ("ci", "adopt", tiny.root, tmp_path / "results", "--platform=win-64", "-c", tiny.upstream)

    def package(name, imports):
        contents = {"Library/bin/app.exe": exe(imports=imports)}
        add_package(tmp_path / "results", name, "1", files=contents, subdir="win-64")

    package("app", {"absent.dll": ["f"]})
    assert "missing-library" in forgeline(*command, "--format=json").rules
    assert not list(tmp_path.glob("results/*/*.build.json"))
    package("other", {})
    assert "is not in the matrix for win-64" in forgeline(*command).err


def test_a_matrix_past_githubs_limit_is_fitted_into_it():
    def job(id_, stage, *needs):
        return CiJob(id=id_, slug=id_, stage=stage, needs=needs, cuda="", platform="linux-64")

    planned = [
        *(job(f"a{n}", 1) for n in range(600)),
        *(job(f"b{n}", 2, f"a{n}", "a599") for n in range(300)),
    ]
    fitted = fit_workflow(planned, 2)
    assert 200 < len(fitted) <= 256
    assert [id_ for one in fitted for id_ in one.ids] == [one.id for one in planned]
    assert (fitted[-1].needs[:2], fitted[-1].artifacts) == (("a296", "a599"), "packages-{a296,a596}")


def test_only_the_release_job_has_secrets_and_only_those_of_its_target():
    document = yaml.safe_load(workflow(publish_to="quetz://example.org/stable"))
    release = document["jobs"].pop("release")
    assert re.findall(r"secrets\.(\w+)", str(release)) == ["QUETZ_API_KEY"]
    assert (release["permissions"], "secrets." in str(document)) == ({"contents": "read"}, False)


def test_it_is_triggered_by_the_repositorys_default_branch(write, forgeline):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *arguments],
            cwd=root,
            check=True,
        )

    def branches():
        assert forgeline("init", root, "--no-configure", "--force").status == 0
        return yaml.safe_load((root / WORKFLOW_PATH).read_text())["on"]["push"]["branches"]

    root = write({"CMakeLists.txt": "project(a)"})
    assert branches() == ["main", "master"]
    git("init", "--initial-branch=develop")
    assert branches() == ["develop"]
    git("commit", "--allow-empty", "--message=first")
    git("branch", "master")
    assert branches() == ["master"]
    git("remote", "add", "origin", "elsewhere")
    git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/2.0")
    assert branches() == ["release/2.0"]
