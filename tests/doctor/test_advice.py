"""Each command that doctor gives is run with micromamba, and must leave a healthy environment."""

import json
import socket

import pytest

from support.published import build, publish

pytestmark = pytest.mark.real

CUDA = ("__cuda", "cuda-version 12.8.*")
CPU, GPU = build("k", "cpu"), build("k", "cuda128", 1, *CUDA)
V100, A100 = "cuda=12.8,gpu=V100", "cuda=12.8,gpu=A100"


def runs(outcome):
    return {package["name"]: package["runs"] for package in outcome.json["packages"]}


def test_a_build_without_code_for_the_gpu_is_replaced_by_one_that_was_read_to_have_it(site, kernels):
    builds = [
        build("k", "cuda128", 0, *CUDA, version=version, files=kernels[code])
        for version, code in (("3", "sm_80"), ("2", "sm_80"), ("1", "sm_70"))
    ]
    site.create([*builds, build("app", "0", 0, "k")], "app")
    outcome = site.doctor(V100)
    assert (outcome.status, outcome.rules) == (1, ["cannot-run"])
    assert outcome.json["packages"][0]["limited_by"] == ["k: lib/libk.so"]
    assert "k-1-cuda128" in site.follow_advice(outcome, cuda="12.8")
    after = site.doctor(V100)
    assert (after.status, after.rules, runs(after)) == (0, [], {"k": "native"})


def test_where_no_gpu_build_runs_the_cpu_build_is_offered_and_else_nothing(site, kernels):
    site.create([GPU | {"files": kernels["sm_80"]}], "k")
    assert site.doctor(V100).json["commands"] == []
    publish(site.channel, CPU)
    assert "k-1.0-cpu" in site.follow_advice(site.doctor(V100), cuda="12.8")


def test_a_toolkit_too_new_for_the_driver_is_replaced_although_it_was_asked_for(site):
    site.create([GPU, build("k", "cuda130", 2, "cuda-version 13.0.*")], "k cuda-version=13")
    outcome = site.doctor(A100)
    assert outcome.rules == ["driver-too-old"]
    assert outcome.json["findings"][0]["fix"].endswith("Or update the driver to 580.65 or newer.")
    assert site.follow_advice(outcome, cuda="12.8") == {"k-1.0-cuda128", "cuda-version-12.8-0"}


def test_ptx_is_slow_with_a_new_driver_and_fails_with_an_old_one(site, kernels):
    native = GPU | {"version": "0.9", "files": kernels["sm_80"]}
    site.create([GPU | {"files": kernels["compute_70"]}, native], "k")
    assert site.doctor("cuda=12.4,gpu=A100").rules == ["driver-too-old"]
    outcome = site.doctor(A100)
    assert (outcome.status, outcome.rules, runs(outcome)) == (0, ["slow-first-start"], {"k": "jit"})
    assert "k-0.9-cuda128" in site.follow_advice(outcome)


@pytest.mark.parametrize("cpu", ["cpu", "h1234567_0"])
def test_a_cpu_build_that_was_installed_without_a_driver(site, kernels, cpu):
    site.create([build("k", cpu), GPU | {"files": kernels["sm_80"]}], "k", cuda="")
    assert site.doctor("cpu").rules == []
    assert site.doctor(V100).json["commands"] == []
    outcome = site.doctor(A100)
    assert outcome.rules == ["cpu-build-on-gpu"]
    assert "k-1.0-cuda128" in site.follow_advice(outcome)


def test_the_package_that_forces_the_cpu_build_is_named(site):
    switch = [build("cpuonly", "0"), build("loaders", "0", 0, "k", "cpuonly")]
    site.create([CPU, GPU | {"constrains": ["cpuonly <0a0"]}, *switch], "k loaders")
    outcome = site.doctor(A100)
    assert outcome.json["findings"][0]["message"] == "k is a CPU build, because of loaders"
    assert site.follow_advice(outcome) == {"k-1.0-cuda128", "cuda-version-12.8-0"}


def test_a_spec_that_conflicts_with_the_gpu_build_is_named_and_respected(site):
    bases = [build("base", "0", version=version) for version in "12"]
    site.create([CPU, build("k", "cuda128", 1, "base 1", *CUDA), *bases], "k base=2")
    outcome = site.doctor(A100)
    assert outcome.json["findings"][0]["message"] == "k is a CPU build, because of base=2"
    assert "install k=1.0=cuda128 in an environment of its own" in outcome.json["findings"][0]["fix"]
    assert outcome.json["commands"] == []


def test_a_dependency_whose_gpu_build_is_optional_is_left_alone(site):
    site.create([CPU, GPU | {"track_features": "k-cuda"}, build("app", "0", 0, "k")], "app")
    assert site.doctor(A100).rules == []


def test_a_dependency_with_gpu_builds_of_other_versions_only_is_a_note(site):
    site.create([CPU | {"version": "2"}, GPU, build("app", "0", 0, "k")], "app")
    outcome = site.doctor(A100).json
    assert ([finding["severity"] for finding in outcome["findings"]], outcome["commands"]) == (["note"], [])


def test_a_metapackage_for_the_cpu_is_named_and_removed(site):
    site.create([CPU, GPU, build("k-cpu", "cpu", 0, "k * cpu")], "k-cpu")
    outcome = site.doctor(A100)
    assert outcome.json["findings"][0]["message"] == "k is a CPU build, because of k-cpu"
    assert site.follow_advice(outcome) == {"k-1.0-cuda128", "cuda-version-12.8-0"}


def test_a_spec_is_not_blamed_where_no_gpu_build_would_work(site):
    site.create([CPU, GPU], "k=1.0=cpu")
    [finding] = site.doctor("cuda=11.8,gpu=A100").json["findings"]
    assert (finding["rule"], finding["severity"]) == ("cpu-build-on-gpu", "note")


def test_one_gpu_build_is_not_given_up_for_another(site):
    other = [build("j", "cuda130", 1, "__cuda", "cuda-version 13.0.*"), build("j", "cpu", version="2")]
    site.create([CPU, GPU, *other], "k j=1.0")
    assert site.doctor("cuda=13.0,gpu=A100").json["commands"] == []
    publish(site.channel, build("j", "cuda128", 0, *CUDA))
    installed = site.follow_advice(site.doctor("cuda=13.0,gpu=A100"))
    assert {"k-1.0-cuda128", "j-1.0-cuda128"} <= installed


def test_kernels_that_fail_are_named_and_a_whole_build_is_offered(site, kernels, partly_for_volta):
    whole = GPU | {"version": "0.9", "files": kernels["sm_70"]}
    site.create([GPU | {"files": partly_for_volta}, whole], "k")
    outcome = site.doctor(V100)
    assert (outcome.status, outcome.rules) == (0, ["partial-gpu-code"])
    assert (runs(outcome), outcome.json["packages"][0]["partial"]) == ({"k": "native"}, ["7.0"])
    assert "ampere" in outcome.json["findings"][0]["message"]
    assert "k-0.9-cuda128" in site.follow_advice(outcome)


def test_zstd_code_needs_a_newer_driver(site, zstd_compressed):
    site.create([GPU | {"files": zstd_compressed}], "k")
    assert site.doctor("cuda=12.4,gpu=A100").rules == []
    [finding] = site.doctor("cuda=12.2,gpu=A100").json["findings"]
    assert finding["message"].startswith("CUDA 12.4 is needed, and the driver has 12.2")


def test_a_pinned_package_is_not_moved(site):
    site.create([CPU | {"version": "2"}, GPU], "k")
    (site.prefix / "conda-meta/pinned").write_text("k 2.*\n")
    assert site.doctor(A100).json["commands"] == []


def test_a_gpu_build_on_a_machine_without_a_driver(site):
    site.create([CPU, GPU], "k")
    outcome = site.doctor("cpu")
    assert (outcome.status, outcome.rules, runs(outcome)) == (1, ["gpu-unavailable"], {"k": "none"})
    assert "k-1.0-cpu" in site.follow_advice(outcome, cuda="")


def test_glibc_is_judged_by_the_binaries(site, cc):
    script = f"--version-script={cc.file('GLIBC_2.34 { global: *; };')}"
    libc = cc.file(cc.library("libc.so.6", source="void f(void) {}", flags=[script]), ".so")
    files = {"lib/libk.so": cc.library(source="void f(void); void g(void) { f(); }", flags=[libc])}
    site.create([build("k", "undeclared", 1, files=files), build("k", "old")], "k")
    assert site.doctor("glibc=2.34").rules == []
    outcome = site.doctor("glibc=2.28")
    assert (outcome.status, outcome.rules) == (1, ["system-glibc-too-old"])
    assert site.follow_advice(outcome, glibc="2.28") == {"k-1.0-old"}


def test_a_declared_processor_level(site):
    level = build("_x86_64-microarch-level", "0", version="3")
    site.create([level, build("k", "v3", 1, "_x86_64-microarch-level >=3"), build("k", "v1")], "k")
    assert site.doctor("cpu-level=3").rules == []
    outcome = site.doctor("cpu-level=2")
    assert outcome.rules == ["processor-too-old"]
    assert "k-1.0-v1" in site.follow_advice(outcome)


def test_a_placeholder_is_replaced(site):
    site.create([build("net", "external_1", 1), build("net", "h1234567_0")], "net")
    outcome = site.doctor("cpu")
    assert outcome.rules == ["placeholder-build"]
    assert site.follow_advice(outcome) == {"net-1.0-h1234567_0"}


@pytest.mark.parametrize("server", ["refuses", "hangs"])
def test_a_dead_channel_loses_only_the_advice_and_shows_no_secret(site, home, monkeypatch, server):
    site.create([CPU, GPU], "k", cuda="")
    monkeypatch.setattr("forgeline.doctor.channels._SECONDS", 0.2)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if server == "hangs":
            listener.listen()
        url = f"http://me:secret@127.0.0.1:{listener.getsockname()[1]}/t/secret/mine/linux-64/k.conda"
        record = site.prefix / "conda-meta/k-1.0-cpu.json"
        record.write_text(json.dumps(json.loads(record.read_text()) | {"url": url}))
        outcome = site.doctor(A100)
    assert (outcome.status, set(outcome.rules), runs(outcome)) == (0, {"not-checked"}, {"k": "cpu"})
    assert "no answer from mine" in outcome.out
    assert "secret" not in outcome.out + outcome.err
