"""The rules about CUDA and GPUs, each on a package that is compiled and packed here."""

import pytest

from forgeline.audit import audit
from forgeline.cuda import find_gpus
from support.archives import member, rewrite

pytestmark = pytest.mark.real

CUDA_12_8 = {"build": "cuda128_0", "depends": ["cuda-version >=12.8,<13"]}


@pytest.fixture(scope="module")
def from_turing(cc):
    return cc.gpu_library("sm_72", "sm_75", "compute_75")


@pytest.fixture(scope="module")
def complete(cc):
    return cc.gpu_library(*(f"sm_{n}" for n in (50, 60, 70, 75, 80, 90, 100, 120)), "compute_120")


def test_code_for_every_generation_is_clean(pack, findings, complete):
    assert findings(pack({"lib/libk.so": complete}, **CUDA_12_8)) == {}


def test_cuda_in_cpu_package(cc, pack, findings, complete):
    compiled = findings(pack({"lib/libk.so": complete}, build="cpu_0"))
    assert "has GPU code in lib/libk.so" in compiled["error cuda-in-cpu-package"]
    linked = {"lib/libk.so": cc.library(needs=["libcublas.so.13"])}
    assert list(findings(pack(linked, build="cpu_0", depends=["libcublas 13.*"]))) == [
        "error cuda-in-cpu-package"
    ]
    variant = member("info/hash_input.json", b'{"cuda_compiler_version": "None"}')
    unlabelled = rewrite(pack(linked, depends=["libcublas 13.*"], suffix=".tar.bz2"), variant)
    assert list(findings(unlabelled)) == ["warning cuda-in-cpu-package"]


def test_a_cpu_package_may_look_for_the_driver(cc, pack, findings):
    files = {"lib/libk.so": cc.library(source='const char *name = "libcuda.so.1";')}
    assert findings(pack(files, build="cpu_0")) == {}


def test_a_cuda_build_with_no_cuda_in_it(cc, pack, findings):
    assert list(findings(pack({"lib/libk.so": cc.library()}, **CUDA_12_8))) == ["error no-gpu-code"]


def test_other_signs_of_cuda(cc, pack, findings):
    by_name = {"lib/libk.so": cc.library(source='const char *name = "libcuda.so.1";')}
    as_source = {"lib/libk.so": cc.library(), "share/k.cu": "__global__ void k() {}"}
    for files in (by_name, as_source, {"share/only-a-metapackage": "x"}):
        assert findings(pack(files, **CUDA_12_8)) == {}
    binding = {"lib/libk.so": cc.library(needs=["libengine.so"])}
    assert findings(pack(binding, build="cuda128_0", depends=["engine"])) == {}


def test_cuda_major_mismatch(cc, pack, findings):
    linked = {"lib/libk.so": cc.library(needs=["libcublas.so.12"])}
    found = findings(pack(linked, depends=["libcublas", "cuda-version >=13.0,<14"]))
    assert "libcublas.so.12 belongs to CUDA 12" in found["error cuda-major-mismatch"]
    assert findings(pack(linked, depends=["libcublas", "cuda-version >=12.8,<13.0a0"])) == {}


@pytest.mark.parametrize(("majors", "expected"), [((12,), ["warning cuda-major-mismatch"]), ((12, 13), [])])
def test_a_major_that_is_opened_by_name(cc, pack, findings, majors, expected):
    source = "".join(f'const char *name{major} = "libcublas.so.{major}";' for major in majors)
    package = pack({"lib/libk.so": cc.library(source=source)}, depends=["libcublas 13.*"])
    assert list(findings(package)) == expected


def test_gpu_gap_names_the_binary_that_lacks_the_code(pack, findings, complete, from_turing):
    package = pack({"lib/libapp.so": complete, "lib/libk.so": from_turing}, **CUDA_12_8)
    said = findings(package)["warning gpu-gap"]
    assert "V100 (7.0), supported by CUDA 12.8" in said
    assert "lib/libk.so holds sm_72, sm_75 and compute_75" in said
    assert "Add sm_50, sm_60 and sm_70" in said
    assert "libapp" not in said
    assert (
        "cannot run on V100 (7.0)," in findings(package, target_gpus=find_gpus(["7.0,9.0"]))["error gpu-gap"]
    )


def test_gpus_that_the_package_rules_out_are_no_gap(pack, findings, from_turing):
    package = pack(
        {"lib/libk.so": from_turing}, constrains=["__cuda_arch >=7.5", "__cuda >=12.8"], **CUDA_12_8
    )
    assert findings(package) == {}


def test_a_target_that_the_toolkit_dropped_is_left_to_another_build(pack, channel, complete, from_turing):
    new = pack({"lib/libk.so": from_turing}, build="cuda130_0", depends=["cuda-version 13.0.*"])
    old = pack({"lib/libk.so": complete}, **CUDA_12_8)

    def severities(*paths, **options):
        results = audit(paths, channels=[str(channel)], target_gpus=find_gpus(["V100"]), **options)
        return [finding.severity for result in results for finding in result.findings]

    assert severities(new) == ["error"]
    assert severities(new, old) == severities(new, part_of_matrix=True) == ["note"]


@pytest.mark.parametrize("code", [["sm_90"], ["sm_90a", "compute_90a"]])
def test_no_forward_ptx(cc, pack, findings, code):
    found = findings(pack({"lib/libk.so": cc.gpu_library(*code)}, **CUDA_12_8))
    assert "code=compute_90." in found["warning no-forward-ptx"]


def test_ptx_that_is_newer_than_the_driver_may_be(cc, pack, findings):
    files = {"lib/libk.so": cc.embedding(cc.nvcc("-ptx", code=["compute_50"]))}
    found = findings(pack(files, **CUDA_12_8))
    assert list(found) == ["warning ptx-needs-newer-driver"]
    assert "only with a CUDA 12.8 driver or newer" in found["warning ptx-needs-newer-driver"]
    assert "B200" not in found["warning ptx-needs-newer-driver"]  # it has no older driver
    assert findings(pack(files, constrains=["__cuda >=12.8"], **CUDA_12_8)) == {}


def test_an_unknown_toolkit_is_a_note(pack, findings, from_turing):
    package = pack({"lib/libk.so": from_turing}, constrains=["cuda-version 29.0.*"])
    assert list(findings(package)) == ["note unknown-toolkit"]
