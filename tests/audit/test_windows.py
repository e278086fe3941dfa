import random
from io import BytesIO

import pytest

from forgeline.audit import audit
from forgeline.binary.reader import read_binary
from forgeline.conda import indexer
from forgeline.cuda import Version, find_gpus, majors_of_soname, package_of_soname
from forgeline.picks.machines import select_machines
from forgeline.picks.run import find_picks
from support.channels import add_package
from support.fatbins import unit
from support.pe_files import ARM64, I386, dll, exe

WIN = {"subdir": "win-64"}
APP, MODULE = "Library/bin/app.exe", "Lib/site-packages/k/_k.cp312-win_amd64.pyd"


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    add_package(folder, "libz", "1", files={"Library/bin/Zlib.DLL": dll("deflate")}, **WIN)
    add_package(folder, "libz", "2", files={"Library/bin/Zlib.DLL": dll("deflate", "crc")}, **WIN)
    add_package(folder, "libblas", files={"Library/bin/libblas.dll": dll("dgemm=openblas.dgemm")}, **WIN)
    add_package(folder, "libopenblas", files={"Library/bin/openblas.dll": dll("dgemm")}, **WIN)
    add_package(folder, "vc14_runtime", files={"vcruntime140.dll": dll("memcpy")}, **WIN)
    add_package(folder, "broken", files={APP: exe(imports={"gone.dll": ["f"]})}, **WIN)
    indexer.index(folder)
    return folder


def test_system_dlls_and_dependencies_serve_whatever_their_case(pack, findings):
    imports = {
        "KERNEL32.dll": ["Sleep"],
        "api-ms-win-crt-heap-l1-1-0.dll": ["malloc"],
        "nvcuda.dll": ["cuInit"],
        "VCRUNTIME140.dll": ["memcpy"],
        "zlib": ["deflate", "#2"],
    }
    package = pack({APP: exe(imports=imports)}, depends=["libz >=2", "vc14_runtime"], **WIN)
    assert findings(package) == {}


@pytest.mark.parametrize(
    ("binary", "key", "said"),
    [
        (exe(imports={"zlib.dll": ["f"]}), "error missing-library", "zlib.dll is in neither"),
        (exe(delayed={"zlib.dll": ["f"]}), "warning missing-library", "at the first call"),
        (exe(imports={"MSVCP140.dll": ["f"]}), "warning missing-library", "vc14_runtime"),
        (exe(imports={"VCRUNTIME140_1D.dll": ["f"]}), "error missing-library", "Release mode"),
        (exe(imports={"cublas64_12.dll": ["f"]}), "error missing-library", "Add libcublas"),
        (exe(machine=ARM64), "error wrong-architecture", "Windows binaries for aarch64"),
        (exe()[:5000], "error corrupt-package", "app.exe is damaged"),
    ],
    ids=["missing", "delayed", "runtime", "debug", "cuda", "arm", "truncated"],
)
def test_faults_of_a_program(pack, findings, binary, key, said):
    found = findings(pack({APP: binary}, **WIN))
    assert list(found) == [key]
    assert said in found[key]


@pytest.mark.parametrize("path", [APP, MODULE, "Library/bin/k.dll"])
@pytest.mark.parametrize("name", ["inflate", "#3"])
def test_a_missing_export_is_certain(pack, findings, path, name):
    binary = dll(imports={"zlib.dll": [name]}, is_program=path == APP)
    found = findings(pack({path: binary}, depends=["libz >=2"], **WIN))
    assert f"Zlib.DLL of libz 2 does not define {name}" in found["error undefined-symbol"]


def test_an_export_that_the_lowest_version_lacks(pack, findings):
    [(key, said)] = findings(pack({APP: exe(imports={"zlib.dll": ["crc"]})}, depends=["libz"], **WIN)).items()
    assert key.endswith("pin-too-low")
    assert "admit libz 1, which lacks crc" in said


def test_a_forwarded_export_needs_its_target(pack, findings):
    files = {APP: exe(imports={"libblas.dll": ["dgemm"]})}
    assert "openblas.dll" in findings(pack(files, depends=["libblas"], **WIN))["error missing-library"]
    assert "error missing-library" not in findings(pack(files, depends=["libblas", "libopenblas"], **WIN))


def test_a_dll_in_lib_is_not_found(pack, findings):
    files = {APP: exe(imports={"k.dll": ["f"]}), "Library/lib/k.dll": dll("f")}
    assert "does not look for k.dll in Library/lib/" in findings(pack(files, **WIN))["error missing-library"]
    files["etc/conda/activate.d/k.bat"] = b"set PATH=..."
    assert list(findings(pack(files, **WIN))) == ["warning missing-library"]


def test_a_module_gets_dlls_from_its_package_but_not_from_path(pack, findings):
    module = {MODULE: dll("PyInit__k", imports={"k.dll": ["f"]})}
    assert findings(pack(module | {"Lib/site-packages/k/lib/k.dll": dll("f")}, **WIN)) == {}
    assert list(findings(pack(module | {"Scripts/k.dll": dll("f")}, **WIN))) == ["warning missing-library"]


def test_launchers_for_other_machines_are_no_fault(pack, findings):
    files = {"Lib/cli-arm64.exe": exe(machine=ARM64), "Library/bin/old.exe": exe(machine=I386)}
    assert findings(pack(files, **WIN)) == {}
    files["bin/cut.exe"] = exe()[:100]
    assert findings(pack(files, subdir="noarch")) == {}
    assert findings(pack(files, subdir="linux-64")) == {}


def test_gpu_code_and_cuda_versions(pack, findings, tmp_path):
    (lone := tmp_path / "k.dll").write_bytes(
        dll("f", imports={"cudart64_110.dll": ["g"]}, sections={".nv_fatb": unit("sm_80 compute_80", "fill")})
    )
    [audited] = audit([lone], offline=True)
    verdicts = {gpu.capability: support.verdict for gpu, support in audited.gpus.items()}
    assert [verdicts[Version.parse(v)] for v in ("7.5", "8.6", "9.0")] == ["none", "native", "jit"]
    package = pack({"Library/bin/k.dll": lone.read_bytes()}, constrains=["cuda-version >=12,<13"], **WIN)
    assert {"error gpu-gap", "error cuda-major-mismatch"} <= findings(
        package, target_gpus=find_gpus(["T4"])
    ).keys()


@pytest.mark.parametrize(
    ("name", "majors", "package"),
    [
        ("cublaslt64_12.dll", {12}, "libcublas"),
        ("cufft64_11.dll", {12}, "libcufft"),
        ("nvrtc64_130_0.dll", {13}, "cuda-nvrtc"),
        ("nvjitlink_120_0.dll", {12}, "libnvjitlink"),
        ("cudart64_102.dll", {10}, "cudatoolkit"),
        ("cupti64_2025.1.1.dll", set(), "cuda-cupti"),
        ("mylib64_12.dll", set(), None),
    ],
)
def test_cuda_dll_names(name, majors, package):
    assert (majors_of_soname(name), package_of_soname(name)) == (majors, package)


def test_picks_says_that_a_build_does_not_load(channel, tmp_path, monkeypatch):
    monkeypatch.setenv("FORGELINE_CACHE", str(tmp_path))
    machines = select_machines(["cpu"])
    picks = find_picks(["broken"], channels=[str(channel)], machines=machines, platform="win-64", deep=True)
    assert picks.machines[0].limited_by == (f"broken: {APP}",)


def test_no_damage_escapes_as_an_exception():
    whole = dll("f", "g=b.g", imports={"a.dll": ["x", "#1"]}, delayed={"c.dll": ["y"]})
    places, chance, damaged = [*range(2, 420), *range(8192, 8600)], random.Random(0), 0
    for _ in range(100):
        data = bytearray(whole)
        for place in chance.sample(places, 6):
            data[place] = chance.choice([0, 0x7F, 0xFF, chance.randrange(256)])
        damaged += bool(read_binary("k.dll", BytesIO(data)).damage)
    assert 0 < damaged < 100


def test_a_dll_for_another_processor_hides_the_right_one(pack, findings):
    files = {APP: exe(imports={"k.dll": ["f"]}), "k.dll": dll("f", machine=ARM64), "Scripts/k.dll": dll("f")}
    assert (
        "Windows finds k.dll, which is for another" in findings(pack(files, **WIN))["error missing-library"]
    )
