"""Machines: their GPUs' names, their processors, and this one."""

import platform
import subprocess

import pytest

from forgeline.binary.cpu_code import CpuCode
from forgeline.cuda import GPUS, find_gpu
from forgeline.cuda.gpu_names import capability_of
from forgeline.errors import InputError
from forgeline.picks import select_machines
from forgeline.picks.host import level_of, this_host
from support.published import build

NAMES = {
    "3.5": "Tesla K40m; Tesla K20Xm; GeForce GTX TITAN Black",
    "5.0": "GeForce GTX 960M; Quadro K2200; GeForce GTX 750 Ti",
    "5.2": "GeForce GTX TITAN X; Tesla M40 24GB; Quadro M4000; GeForce GTX 980M",
    "5.3": "NVIDIA Tegra X1",
    "6.0": "Tesla P100-PCIE-16GB; Quadro GP100",
    "6.1": "NVIDIA TITAN Xp; TITAN X (Pascal); Quadro P4000; NVIDIA GeForce GTX 1060 6GB",
    "7.0": "Tesla V100-PCIE-32GB; Tesla V100S-PCIE-32GB; Quadro GV100; GRID V100DX-16Q",
    "7.2": "Xavier",
    "7.5": "Quadro RTX 6000; NVIDIA T1000 8GB; NVIDIA TITAN RTX; GeForce RTX 2070 with Max-Q Design",
    "8.0": "NVIDIA A100-SXM4-80GB; NVIDIA A800 80GB PCIe; GRID A100D-80C; NVIDIA A100-PCIE-40GB MIG 1g.5gb",
    "8.6": "NVIDIA RTX A4000; NVIDIA RTX A1000 6GB Laptop GPU; NVIDIA A10-24Q; NVIDIA GeForce RTX 2050",
    "8.7": "Orin; Orin (nvgpu); Jetson Orin Nano",
    "8.9": "NVIDIA GeForce RTX 4090 Laptop GPU; NVIDIA RTX 6000 Ada Generation; NVIDIA RTX 4000 SFF Ada",
    "9.0": "NVIDIA H100 80GB HBM3; NVIDIA H200 NVL; NVIDIA GH200 480GB; NVIDIA H20",
    "11.0": "NVIDIA Thor",
    "12.0": "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition; NVIDIA GeForce RTX 5090 D",
}


@pytest.mark.parametrize("capability", NAMES)
def test_the_names_that_nvidia_smi_prints(capability):
    names = NAMES[capability].split("; ")
    machines = select_machines(f"cuda=12,gpu={name}" for name in names)
    assert {name: str(m.gpu.capability) for name, m in zip(names, machines, strict=True)} == dict.fromkeys(
        names, capability
    )


def test_the_two_tables_of_names_agree():
    for gpu in GPUS:
        assert {capability_of(name) for name in (gpu.name, *gpu.aliases)} <= {None, str(gpu.capability)}


@pytest.mark.parametrize("name", ["RTX 6000", "Radeon RX 7900", "NVIDIA Graphics Device"])
def test_an_ambiguous_or_foreign_name_is_refused(name):
    with pytest.raises(InputError):
        find_gpu(name)


def test_a_level_in_any_spelling():
    texts = ["cpu-level=2", "cpu-level=v2", "cpu,cpu-level=x86-64-v2", "glibc=2.28"]
    assert [machine.cpu_level for machine in select_machines(texts)] == [2, 2, 2, 3]
    with pytest.raises(InputError):
        select_machines(["cpu-level=5"])


def test_a_level_needs_all_those_below_it():
    second = ["cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"]
    fourth = ["avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"]
    assert (level_of(second[1:]), level_of(second), level_of(second + fourth)) == (1, 2, 2)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has levels")
def test_this_machine_is_what_its_loader_says():
    said = subprocess.run(["/lib64/ld-linux-x86-64.so.2", "--help"], capture_output=True, text=True).stdout
    if "x86-64-v2" not in said:
        pytest.skip("glibc lists the levels since 2.33")
    host = this_host()
    assert host.cpu_level == max((n for n in (2, 3, 4) if f"x86-64-v{n} (supported" in said), default=1)
    assert str(host.glibc) == platform.libc_ver()[1]


def test_the_level_decides_between_builds(picks):
    builds = [build("k", "v1"), build("k", "v3", 1, "__archspec 1.* x86_64_v3")]
    old, new = picks(builds, "k", "--machine=cpu-level=2", "--machine=cpu-level=3").json["machines"]
    assert [(m["cpu_level"], m["packages"]["k"]) for m in (old, new)] == [
        (2, "k-1.0-v1.conda"),
        (3, "k-1.0-v3.conda"),
    ]
    assert old["runners_up"]["k"]["lost_because"].endswith("and the machine has x86-64-v2")


@pytest.mark.real
def test_a_binary_beyond_the_processor_cannot_run_unless_it_is_an_alternative(picks, cc, monkeypatch):
    monkeypatch.setattr("forgeline.binary.reader.read_cpu_code", lambda *_: CpuCode(required_level=3))
    files = dict.fromkeys(["lib/libk.so", "lib/libk_avx2.so"], cc.library())
    machines = ("--machine=cpu-level=2", "--machine=cpu-level=3")
    outcome = picks([build("k", "0", files=files)], "k", "--deep", *machines)
    assert (outcome.status, outcome.rules) == (1, ["processor-too-old"])
    assert [(m["runs"], m["limited_by"]) for m in outcome.json["machines"]] == [
        ("none", ["k: lib/libk.so"]),
        ("cpu", []),
    ]
