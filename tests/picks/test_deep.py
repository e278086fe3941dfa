"""`picks --deep` on libraries that nvcc 12.8 really compiled."""

import pytest

from support.mirror import serving
from support.published import build, publish

pytestmark = pytest.mark.real

CUDA = ("__cuda", "cuda-version 12.8.*")


@pytest.fixture(scope="module")
def libraries(cc):
    built = {code: cc.gpu_library(*code.split()) for code in ("sm_50 sm_70", "sm_70", "compute_70")}
    return built | {"links cuBLAS": cc.library(needs=["libcublas.so.10.0"])}


def machines(*texts):
    return [f"--machine={text}" for text in texts]


def runs(outcome):
    return [machine["runs"] for machine in outcome.json["machines"]]


def test_the_dependency_without_code_for_the_gpu_is_named(picks, libraries):
    app = build("app", "cuda", 0, "knn", *CUDA, files={"lib/libapp.so": libraries["sm_50 sm_70"]})
    knn = build("knn", "0", files={"lib/libknn.so": libraries["sm_70"]})
    outcome = picks([app, knn], "app", "--deep", *machines("cuda=12.8,gpu=5.0", "cuda=12.8,gpu=7.5"))
    [finding] = outcome.json["findings"]
    assert (outcome.status, runs(outcome)) == (1, ["none", "native"])
    assert finding["message"] == "lib/libknn.so of knn-1.0-0 has no code for the GTX 750 (5.0)"
    assert outcome.json["machines"][0]["limited_by"] == ["knn: lib/libknn.so"]


def test_on_a_built_in_machine_that_is_only_a_warning(picks, libraries):
    app = build("app", "cuda", 1, *CUDA, files={"lib/libapp.so": libraries["sm_70"]})
    outcome = picks([app, build("app", "cpu")], "app", "--deep")
    assert (outcome.status, set(outcome.rules)) == (0, {"cannot-run"})
    assert runs(outcome) == ["cpu"] * 4 + ["native"] * 3 + ["none"] * 3


def test_ptx_needs_the_driver_of_its_toolkit(picks, libraries):
    app = build("app", "cuda", 0, *CUDA, files={"lib/libapp.so": libraries["compute_70"]})
    outcome = picks([app], "app", "--deep", *machines("cuda=12.4,gpu=9.0", "cuda=12.8,gpu=9.0"))
    assert (runs(outcome), outcome.rules) == (["none", "jit"], ["ptx-needs-newer-driver"])


def test_jit_of_the_toolkit_on_a_newer_gpu_warns_and_its_unused_libraries_do_not_count(picks, libraries):
    files = {"lib/libcublas.so.10.0": libraries["compute_70"], "lib/libnppc.so.10.0": libraries["sm_70"]}
    toolkit = build("cudatoolkit", "0", version="10.0.130", files=files)
    app = build("app", "cuda", 0, "cudatoolkit 10.0.*", files={"lib/libapp.so": libraries["links cuBLAS"]})
    outcome = picks([app, toolkit], "app", "--deep", *machines("v100-cuda13.0", "h100-cuda13.0"))
    [finding] = outcome.json["findings"]
    assert runs(outcome) == ["jit", "jit"]
    assert (finding["rule"], finding["variants"]) == ("toolkit-jit", ["h100-cuda13.0"])
    assert "lib/libcublas.so.10.0" in finding["message"]


def test_a_cuda_build_in_which_no_gpu_code_is_found_stays_unknown(picks):
    assert runs(picks([build("app", "cuda", 0, *CUDA)], "app", "--deep", *machines("h100-cuda13.0"))) == [
        "unknown"
    ]


def test_kernels_that_fail_show_in_the_table(picks, partly_for_volta):
    builds, argv = [build("k", "cuda", 0, *CUDA, files=partly_for_volta)], ("k", "--deep")
    outcome = picks(builds, *argv, *machines("v100-cuda12.4", "a100-cuda12.8"), format="text")
    volta, ampere = outcome.out.splitlines()[1:3]
    assert (volta.endswith("some kernels fail"), ampere.endswith("native")) == (True, True)


def test_zstd_code_needs_a_newer_driver(picks, zstd_compressed):
    builds = [build("k", "cuda", 0, *CUDA, files=zstd_compressed)]
    outcome = picks(builds, "k", "--deep", *machines("cuda=12.2,gpu=8.0", "cuda=12.4,gpu=8.0"))
    assert (outcome.status, runs(outcome)) == (1, ["none", "native"])


@pytest.mark.parametrize(
    ("rule", "soname", "versions"),
    [
        ("missing-library", "libbase.so.1", "V2 { f; };"),
        ("symbol-version", "libbase.so.2", "V1 { f; };"),
        ("undefined-symbol", "libbase.so.2", "V2 { global: unused; local: *; };"),
    ],
)
def test_each_machine_loads_the_dependencies_that_it_gets(picks, cc, rule, soname, versions):
    def base(soname, versions):
        return cc.library(soname, source="int f;", flags=[f"--version-script={cc.file(versions)}"])

    new, source = base("libbase.so.2", "V2 { f; };"), "extern int f; int main(void) { return f; }"
    app = cc.run("gcc", cc.file(source, ".c"), cc.file(new, ".so"), "-Wl,-rpath,$ORIGIN/../lib")
    builds = [
        build("app", "0", 0, "base", files={"bin/app": app}),
        build("base", "0", 0, "__glibc >=2.39", version="2", files={"lib/libbase.so.2": new}),
        build("base", "0", version="1", files={f"lib/{soname}": base(soname, versions)}),
    ]
    outcome = picks(builds, "app", "--deep", *machines("glibc=2.35", "glibc=2.39"))
    assert (outcome.status, runs(outcome)) == (1, ["none", "cpu"])
    assert [(f["rule"], f["variants"]) for f in outcome.json["findings"]] == [(rule, ["glibc=2.35"])]
    assert outcome.json["machines"][0]["limited_by"] == ["app: bin/app"]


def test_glibc_is_judged_by_the_binaries(picks, cc):
    script = f"--version-script={cc.file('GLIBC_2.34 { global: *; };')}"
    libc = cc.file(cc.library("libc.so.6", source="void f(void) {}", flags=[script]), ".so")
    files = {"lib/libk.so": cc.library(source="void f(void); void g(void) { f(); }", flags=[libc])}
    outcome = picks([build("k", "0", files=files)], "k", "--deep", *machines("glibc=2.28", "glibc=2.34"))
    assert (outcome.rules, runs(outcome)) == (["system-glibc-too-old"], ["none", "cpu"])


def test_a_plug_in_whose_host_is_absent_is_said_to_be_unchecked(picks, cc):
    files = {"lib/k/plug.so": cc.library("plug.so", source="void host(void); void g(void) { host(); }")}
    outcome = picks([build("k", "0", files=files)], "k", "--deep", *machines("cpu"))
    assert (outcome.status, outcome.rules, runs(outcome)) == (0, ["unchecked-libraries"], ["cpu"])


def test_a_failure_is_laid_to_the_dependency_that_has_it(picks, cc):
    library = {"lib/libk.so": cc.library(needs=["libgone.so.1"])}
    app = build("app", "0", 0, "k", files={"bin/app": cc.program(needs=["libk.so"])})
    outcome = picks([app, build("k", "0", files=library)], "app", "--deep", *machines("cpu"))
    assert (outcome.rules, outcome.json["machines"][0]["limited_by"]) == (
        ["missing-library"],
        ["k: lib/libk.so"],
    )


def test_a_remote_dependency_is_downloaded_only_if_something_loads_it(forgeline, cc, tmp_path):
    source = "extern int f; int main(void) { return f; }"
    linked = cc.file(cc.library(source="int f;"), ".so")
    app = cc.run("gcc", cc.file(source, ".c"), linked, "-Wl,-rpath,$ORIGIN/../lib")
    builds = [
        build("k", "0", files={"lib/libk.so": cc.library()}),
        build("app", "0", 0, "k", files={"bin/app": app}),
        build("meta", "0", 0, "app"),
    ]
    with serving(publish(tmp_path / "channel", *builds).parent) as mirror:
        options = ("-c", f"{mirror.url}/channel", "--override-channels", "--deep", "--machine=cpu")
        found = [forgeline("picks", name, *options, "--format=json").rules for name in ("meta", "app")]
    assert found == [["unchecked-libraries"], ["undefined-symbol"]]
