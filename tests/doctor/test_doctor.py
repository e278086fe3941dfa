"""What doctor reads of a machine and of an environment, and how it reports."""

import json
from dataclasses import asdict

import pytest

from forgeline import diagnose_environment
from support.published import build

pytestmark = pytest.mark.real

CUDA = ("__cuda", "cuda-version 12.8.*")


@pytest.fixture
def ampere(site, kernels):
    """An environment with one library, for compute capability 8.0."""
    site.create([build("k", "cuda128", 0, *CUDA, files=kernels["sm_80"])], "k")
    return site


def test_the_active_environment_on_this_machine_in_a_few_lines(ampere, driver, forgeline, monkeypatch):
    driver(80, 80)
    monkeypatch.setenv("CONDA_PREFIX", str(ampere.prefix))
    before = {path: path.lstat().st_mtime_ns for path in ampere.prefix.rglob("*")}
    outcome = forgeline("doctor")
    lines = [" ".join(line.split()) for line in outcome.out.splitlines() if line]
    assert (outcome.status, lines[:2]) == (0, ["GPU 2 x G (8.0)", "Driver 550.54.14, CUDA 12.4"])
    assert lines[3:] == ["Package Build On the GPU", "k 1.0 cuda128 runs", "No problem was found."]
    assert before == {path: path.lstat().st_mtime_ns for path in ampere.prefix.rglob("*")}


def test_each_kind_of_gpu_has_its_own_verdict(ampere, driver, forgeline):
    driver(86, 70)
    outcome = ampere.doctor()
    [package] = outcome.json["packages"]
    assert (outcome.status, package["runs"], package["gpus"]) == (1, "none", {"7.0": "none", "8.6": "native"})
    picks = forgeline(
        "picks", "k", "-c", ampere.channel, "--override-channels", "--machine=this", "--format=json"
    )
    assert [(m["name"], m["cuda"]) for m in picks.json["machines"]] == [
        ("this-7.0", "12.4"),
        ("this-8.6", "12.4"),
    ]


def test_a_broken_driver_is_said_and_no_install_is_offered(ampere, driver, monkeypatch):
    monkeypatch.setattr("forgeline.cuda.probe._SECONDS", 1)
    faults = {
        803: "differ in version",
        100: "finds no GPU",
        34: "stub",
        999: "error 999",
        -1: "crashed",
        -2: "answer",
    }
    for status, words in faults.items():
        driver(80, status=status)
        outcome = ampere.doctor()
        assert (outcome.status, outcome.rules, outcome.json["commands"]) == (1, ["gpu-unavailable"], [])
        assert words in outcome.json["findings"][0]["message"]


def test_hidden_gpus_are_said(ampere, driver, monkeypatch):
    driver(80)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    outcome = ampere.doctor()
    assert [finding["fix"] for finding in outcome.json["findings"]] == ["unset CUDA_VISIBLE_DEVICES"]
    assert outcome.json["machine"]["gpus"] == [{"name": "G", "capability": "8.0"}]


def test_the_function_gives_the_fields_of_the_json(ampere):
    result = diagnose_environment(str(ampere.prefix), machine="v100-cuda12.4", offline=True)
    assert {"schema": 1, **json.loads(json.dumps(asdict(result)))} == ampere.doctor("v100-cuda12.4").json


def test_only_toolkit_libraries_that_something_loads_count(site, cc, kernels):
    unused = cc.gpu_library("sm_50", soname="libnppc.so.12", needs=["libgone.so.1"])
    toolkit = [
        build("libcublas", "0", files={"lib/libcublas.so.12": kernels["sm_80"]["lib/libk.so"]}),
        build("libnpp", "0", files={"lib/libnppc.so.12": unused}),
    ]
    files = {"lib/libapp.so": cc.library("libapp.so", needs=["libcublas.so.12"])}
    site.create(
        [*toolkit, build("app", "cuda128", 0, "libcublas", "libnpp", *CUDA, files=files)], "app libnpp"
    )
    good, bad = site.doctor("cuda=12.8,gpu=A100"), site.doctor("cuda=12.8,gpu=V100")
    assert (good.rules, [package["runs"] for package in good.json["packages"]]) == ([], ["native"])
    assert bad.json["packages"][0]["limited_by"] == ["libcublas: lib/libcublas.so.12"]


def test_a_missing_library_is_shown_unless_this_system_has_it_and_lint_is_not(site, cc, write, monkeypatch):
    files = {"bin/app": cc.program(needs=["libgone.so.1"], rpath="$ORIGIN/../lib:/build/lib")}
    site.create([build("app", "0", files=files)], "app")
    outcome = site.doctor()
    assert (outcome.status, outcome.rules.count("missing-library")) == (1, 1)
    assert "bad-rpath" not in outcome.rules
    monkeypatch.setenv("LD_LIBRARY_PATH", str(write({"libgone.so.1": cc.library("libgone.so.1")})))
    assert "missing-library" not in site.doctor().rules


def test_what_was_not_checked_is_said(site, write):
    site.create([build("k", "cuda128", 0, *CUDA)], "k")
    write({"env/lib/python3.12/site-packages/torch-2.5.dist-info/RECORD": ""})
    outcome = site.doctor("a100-cuda12.8")
    assert [finding["message"].partition("\n")[0] for finding in outcome.json["findings"]] == [
        "no GPU code was found in k",
        "what pip installed was not read: torch",
    ]
    assert (outcome.status, outcome.json["packages"][0]["runs"]) == (0, "unknown")


def test_a_damaged_record_is_a_finding(ampere):
    (ampere.prefix / "conda-meta/bad-1-0.json").write_text("{")
    assert "corrupt-package" in ampere.doctor("a100-cuda12.8").rules


def test_it_needs_an_environment(forgeline, tmp_path, monkeypatch):
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    assert (forgeline("doctor").status, forgeline("doctor", tmp_path).status) == (2, 2)
    (tmp_path / "conda-meta").mkdir()
    assert forgeline("doctor", tmp_path, "--machine=h100-cuda13.0").status == 0


def test_an_environment_is_found_by_its_name_and_a_wrong_path_leads_to_it(forgeline, home, write):
    prefix = write({"envs/science/conda-meta/history": "", "envs/science/bin/python": ""}) / "envs/science"
    (home / ".conda").mkdir()
    (home / ".conda/environments.txt").write_text(f"/gone/science\n{prefix}\n")
    assert forgeline("doctor", "science", "--format=json").json["prefix"] == str(prefix)
    assert "Did you mean science?" in forgeline("doctor", "sciense").err
    assert f"own folder, {prefix}." in forgeline("doctor", prefix / "bin/python").err


def test_an_optional_plug_in_of_a_dependency_raises_no_alarm(site, cc):
    files = {"lib/net/libnet_cuda.so": cc.gpu_library("sm_50", needs=["libcudart.so.13"])}
    site.create([build("net", "0", files=files), build("app", "0", 0, "net")], "app")
    outcome = site.doctor("a100-cuda12.8")
    assert (outcome.rules, outcome.json["packages"]) == ([], [])


def test_ptx_in_a_library_of_a_toolkit_that_knows_the_gpu_is_no_fault(site, kernels):
    toolkit = build(
        "libcufile",
        "0",
        0,
        "cuda-version 12.8.*",
        files={"lib/libcufile.so": kernels["compute_70"]["lib/libk.so"]},
    )
    site.create([toolkit, build("k", "cuda128_0", 0, "libcufile", files=kernels["sm_80"])], "k")
    outcome = site.doctor("a100-cuda12.8")
    assert (outcome.rules, outcome.json["packages"][0]["runs"]) == ([], "native")
