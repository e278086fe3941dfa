"""`picks --deep` on libraries that nvcc 12.8 really compiled."""

import pytest

from support.published import build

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
