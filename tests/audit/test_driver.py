"""The findings that follow from judging each GPU container alone."""

from dataclasses import asdict

import pytest

from forgeline.audit import PackageResult, audit, support_for
from forgeline.binary import read_archive
from forgeline.cuda import Version, find_gpus
from support.fatbins import unit

pytestmark = pytest.mark.real

CUDA_12_8 = {"build": "cuda128_0", "depends": ["cuda-version >=12.8,<13"]}
ALL = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_90 sm_100 sm_120 compute_120"
H100 = Version(9, 0)


@pytest.fixture
def package(pack):
    return lambda *units, **index: pack({"lib/k.fatbin": b"".join(units)}, **(CUDA_12_8 | index))


def test_a_unit_for_fewer_gpus_is_named(package, findings, channel):
    path = package(unit(ALL, "fill"), unit("sm_50 sm_60 sm_70 sm_80 sm_100 sm_120 compute_120", "scale"))
    found = findings(path, target_gpus=find_gpus(["H100"]))
    assert list(found) == ["warning partial-gpu-code"]
    assert "In lib/k.fatbin, scale cannot run on H100 (9.0)" in found["warning partial-gpu-code"]
    assert "fill" not in found["warning partial-gpu-code"]
    result = asdict(PackageResult.of(*audit([path], channels=[str(channel)])))
    assert (result["gpus"]["9.0"], result["failing_kernels"]["9.0"]) == (
        "native",
        {"lib/k.fatbin": ("scale",)},
    )
    assert "8.0" not in result["failing_kernels"]


@pytest.mark.parametrize(
    ("extra", "severity"),
    [
        (unit("sm_90a", "gemm"), "note"),
        (unit("sm_80", "gemm_sm80"), "note"),
        (unit("sm_75", "turing_gemm"), "note"),
        (unit("sm_80", "gemm"), "warning"),
        (unit("sm_80", "_ZN3cub17CUB_200802_SM_8004scanEv"), "warning"),
    ],
    ids=["a target", "number in name", "generation in name", "plain", "CUB"],
)
def test_kernels_that_look_optional_are_a_note(package, findings, extra, severity):
    assert list(findings(package(unit(ALL, "fill"), extra))) == [f"{severity} partial-gpu-code"]


def test_a_library_with_kernels_for_each_gpu_runs(package, findings):
    path = package(unit(ALL, "fill"), *[unit(f"sm_{n}", "gemm") for n in (70, 80, 90, 100) for _ in range(5)])
    assert list(findings(path, target_gpus=find_gpus(["H100,P100"]))) == ["note partial-gpu-code"]


def test_one_stray_unit_does_not_make_a_library_run(package):
    path = package(unit("sm_80 sm_90", "stray"), *[unit("sm_80", f"k{n}") for n in range(20)])
    assert support_for(read_archive(path), H100).verdict == "none"


def test_zstd_needs_a_12_4_driver(cc, pack, findings):
    def files(mode):
        flags = ("-fatbin", "-Xfatbin=-compress-all", f"--compress-mode={mode}")
        return {"lib/k.fatbin": cc.nvcc(*flags, code=["sm_90", "compute_120"])}

    rule = "warning ptx-needs-newer-driver"
    assert rule not in findings(pack(files("speed"), **CUDA_12_8))
    small = files("size")
    path = pack(small, **CUDA_12_8)
    assert "H100 (9.0) can run it only with a CUDA 12.4 driver" in findings(path)[rule]
    assert "compressed with zstd" in findings(path)[rule]
    verdicts = [support_for(read_archive(path), H100, driver=Version(12, n)).verdict for n in (3, 4)]
    assert verdicts == ["none", "native"]
    assert rule not in findings(pack(small, constrains=["__cuda >=12.4"], **CUDA_12_8))


def test_the_ptx_of_a_device_link_serves_later_gpus(cc, pack, findings):
    flags = ("-shared", "-Xcompiler=-fPIC", "-rdc=true")
    with_ptx = pack({"lib/libk.so": cc.nvcc(*flags, code=["sm_80", "compute_80"])}, "a", **CUDA_12_8)
    without = pack({"lib/libk.so": cc.nvcc(*flags, code=["sm_80"])}, "b", **CUDA_12_8)
    assert [support_for(read_archive(path), H100).verdict for path in (with_ptx, without)] == ["jit", "none"]
    assert ["warning no-forward-ptx" in findings(path) for path in (with_ptx, without)] == [False, True]


def test_lto_code_that_is_not_linked_yet_is_not_checked(cc, pack, findings):
    code = cc.file(cc.nvcc("-dc", code=["lto_80"]), ".o")
    found = findings(
        pack({"lib/libk.a": cc.run("x86_64-conda-linux-gnu-ar", code, option="rc")}, **CUDA_12_8)
    )
    assert list(found) == ["note partial-gpu-code"]
    assert "the LTO code in lib/libk.a was not checked" in found["note partial-gpu-code"]


@pytest.mark.parametrize(
    ("code", "gpu", "verdict", "severity"),
    [
        ("sm_80 sm_86", "8.7", "none", "warning"),
        ("sm_87", "8.9", "none", "warning"),
        ("sm_90", "8.7", "none", "error"),
        ("sm_80 compute_80", "8.7", "jit", None),
        ("sm_87", "8.7", "native", None),
    ],
)
def test_jetson_and_desktop_code_are_not_promised_for_each_other(
    package, channel, code, gpu, verdict, severity
):
    [target] = find_gpus([gpu])
    [audited] = audit([package(unit(code, "k"))], channels=[str(channel)], target_gpus=[target])
    assert audited.gpus[target].verdict == verdict
    gaps = [f.severity for f in audited.findings if f.rule == "gpu-gap" and str(target) in f.message]
    assert gaps == ([severity] if severity else [])
