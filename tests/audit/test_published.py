"""Published conda-forge packages."""

import re
import subprocess

import pytest
from conda_package_streaming.extract import extract

from forgeline.audit import audit
from forgeline.binary import read_archive
from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.model.solutions import DEFAULT_CHANNELS

pytestmark = pytest.mark.real

# "machine code; PTX" of each binary that has any
KNOWN = {
    "libfaiss-1.10.0-cpu_mkl_h158aa43_100.conda": {},
    "libfaiss-1.10.0-cuda129_openblas_hd5b4706_200.conda": {"lib/libfaiss.so": "53 62 72 75 80 86 89 90; 90"},
    "liblightgbm-4.6.0-cuda130_h36a7f18_7.conda": {"lib/lib_lightgbm.so": "75 80 86 87 89 90 100 120; 120"},
    "lightgbm-4.4.0-cuda_py3.11h2bba0a7_3.conda": {
        "lib/python3.11/site-packages/lightgbm/lib/lib_lightgbm.so": "60; 60"
    },
    "libnvjpeg-12.4.0.76-hecca717_1.conda": {
        "targets/x86_64-linux/lib/libnvjpeg.so.12.4.0.76": (
            "50 52 60 61 70 75 80 86 89 90 100 101 103 120 121; 121"
        )
    },
    "llama.cpp-7700-cuda130_he6c2680_0.conda": {"lib/libggml-cuda.so.0.9.5": "86 89 120a 121a; 80"},
    "nccl-2.7.8.1-h51cf6c1_1.tar.bz2": {
        "lib/libnccl.so.2.7.8": "35 50 60 61 70; 70",
        "lib/libnccl_static.a": "35 50 60 61 70; 70",
    },
}
SMALL = ("libfaiss-1.10.0-cpu", "libnvjpeg")


@pytest.fixture(scope="module")
def published():
    with Solver() as solver:

        def download(file_name):
            records = solver.search([file_name.rsplit("-", 2)[0]], DEFAULT_CHANNELS, "linux-64")
            [record] = [record for record in records if record.file_name == file_name]
            return downloads.download(record, worker=solver.worker)

        yield download


def labels(archs):
    return " ".join(arch.label for arch in archs)


@pytest.mark.parametrize(
    "file_name",
    [name if name.startswith(SMALL) else pytest.param(name, marks=pytest.mark.full) for name in KNOWN],
)
def test_known_architectures(published, file_name):
    package = read_archive(published(file_name))
    found = {b.path: f"{labels(b.sass)}; {labels(b.ptx)}".strip() for b in package.binaries if b.images}
    assert (package.damage, found) == ("", KNOWN[file_name])


@pytest.mark.full
@pytest.mark.parametrize(
    "file_name",
    [
        "bitsandbytes-0.49.2-cuda129_py314hb451f86_200.conda",
        "libcufile-1.17.0.44-h85c024f_0.conda",
        "libnvcomp-5.1.0.21-h7bcfba5_0.conda",
        "torchvision-0.28.0-cuda130_py311_h7cb1edf_2.conda",
        "ucx-1.22.0-h6cc3e34_1.conda",
    ],
)
def test_architectures_equal_cuobjdump(published, conda_prefix, tmp_path, file_name):
    cuobjdump = conda_prefix("cuda-cuobjdump=12.9") / "bin/cuobjdump"
    path = published(file_name)
    extract(path, tmp_path)
    binaries = read_archive(path).binaries
    assert any(binary.images for binary in binaries)
    for binary in binaries:
        listed = subprocess.run(
            [cuobjdump, "-all", "-lelf", "-lptx", tmp_path / binary.path], capture_output=True
        ).stdout
        for kind, archs in ((b"ELF", binary.sass), (b"PTX", binary.ptx)):
            theirs = {label.decode() for label in re.findall(kind + rb" file.*sm_(\d+a?)", listed)}
            assert {arch.label.removesuffix("f") for arch in archs} == theirs  # cuobjdump does not show the f


def test_a_sound_package_is_clean(published):
    [audited] = audit([published("libnvjpeg-12.4.0.76-hecca717_1.conda")], deep=True)
    assert audited.findings == ()


@pytest.mark.full
def test_libfaiss_has_nothing_for_a_v100(published):
    [audited] = audit([published("libfaiss-1.10.0-cuda129_openblas_hd5b4706_200.conda")])
    [gap] = [finding for finding in audited.findings if finding.rule == "gpu-gap"]
    assert "V100 (7.0), supported by CUDA 12.9" in gap.message
