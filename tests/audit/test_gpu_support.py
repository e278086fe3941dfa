import io

import pytest

from forgeline.audit import GpuSupport, support_for
from forgeline.binary import Package
from forgeline.binary.reader import read_binary
from forgeline.cuda import Version
from forgeline.model import flavors
from support.archives import container

V100, A100, H100 = Version(7, 0), Version(8, 0), Version(9, 0)


def package(code, **options):
    read = (
        read_binary(path, io.BytesIO(container(*names.split(), **options))) for path, names in code.items()
    )
    return Package(path="k", binaries=tuple(read))


def test_the_worst_binary_decides():
    both = package({"liba.so": "sm_70 sm_80 sm_90", "libb.so": "sm_80 compute_80"})
    assert support_for(both, V100) == GpuSupport(verdict="none", limited_by=("libb.so",))
    assert support_for(both, A100) == GpuSupport(verdict="native")
    assert support_for(both, H100) == GpuSupport(verdict="jit", limited_by=("libb.so",))
    assert support_for(package({}), H100) is None


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("lib/libk_sm70.so", "lib/libk_sm90a.so", "native"),
        ("lib/libk.so", "lib/libk-hopper.so", "native"),
        ("lib/cuda_v11/libk.so", "lib/cuda_v12/libk.so", "native"),
        ("lib/libk_70.so", "lib/libk_90.so", "native"),
        ("share/k.compute_70.ptx", "share/k.sm_90.cubin", "native"),
        ("lib/libk32.so", "lib/libk64.so", "none"),
        ("lib/liba_sm70.so", "lib/libb_sm90.so", "none"),
    ],
)
def test_siblings_for_other_architectures_are_alternatives(old, new, verdict):
    siblings = package({old: "sm_70", new: "sm_90a"})
    assert support_for(siblings, V100).verdict == support_for(siblings, H100).verdict == verdict


@pytest.mark.parametrize(
    ("gpu", "driver", "verdict"),
    [(H100, "12.9", "jit"), (H100, "12.4", "none"), (A100, "12.4", "native"), (A100, "11.8", "none")],
)
def test_an_older_driver_runs_machine_code_but_not_ptx(gpu, driver, verdict):
    from_12_9 = package({"libk.so": "sm_80 compute_80"}, isa=(8, 8))
    assert support_for(from_12_9, gpu, driver=Version.parse(driver)).verdict == verdict


@pytest.mark.parametrize(
    ("build", "cuda", "cpu", "blas"),
    [
        ("cuda128_mkl_h1234567_0", True, False, "mkl"),
        ("py311cuda120h1234567_0", True, False, None),
        ("nompi_cuda_h1234567_0", True, False, None),
        ("cpu_openblas_h1234567_0", False, True, "openblas"),
        ("py312cpuh1234567_0", False, True, None),
        ("h1234567_9_cpu", False, True, None),
        ("nocuda_nomkl_0", False, True, None),
        ("no_cuda_0", False, True, None),
        ("cudaNone_h1234567_0", False, True, None),
        ("barracuda_cpuinfo_0", False, False, None),
    ],
)
def test_labels(build, cuda, cpu, blas):
    assert (flavors.says_cuda(build), flavors.says_cpu(build), flavors.blas_of(build)) == (cuda, cpu, blas)
