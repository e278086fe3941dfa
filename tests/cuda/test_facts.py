import pytest

from forgeline import cuda
from forgeline.cuda import TOOLKITS, Arch, Version, find_gpu, find_toolkit, verdict
from forgeline.errors import InputError


def archs(names):
    return [Arch.parse(name) for name in names.split()]


@pytest.mark.parametrize(
    ("code", "gpu", "expected"),
    [
        ("sm_80", "8.6", "native"),
        ("sm_86", "8.0", "none"),
        ("sm_80", "9.0", "none"),
        ("sm_53 sm_62 sm_72 sm_75 compute_90", "7.0", "none"),
        ("sm_75 compute_75", "9.0", "jit"),
        ("sm_90 compute_75", "9.0", "native"),
        ("compute_100", "9.0", "none"),
        ("sm_90a", "9.0", "native"),
        ("sm_120a", "12.1", "none"),
        ("compute_90a", "9.0", "jit"),
        ("compute_90a", "10.0", "none"),
        ("sm_100f", "10.3", "native"),
        ("sm_100f", "10.1", "none"),
        ("sm_103f", "10.0", "none"),
        ("compute_120f", "12.1", "jit"),
        ("compute_100f", "12.0", "none"),
        ("", "9.0", "none"),
    ],
)
def test_verdict_on_a_gpu(code, gpu, expected):
    assert verdict(archs(code), Version.parse(gpu)) == expected


@pytest.mark.parametrize(("toolkit", "driver"), [("12.9", "12.0"), ("11.8", "11.0"), ("10.2", "10.2")])
def test_since_cuda_11_machine_code_runs_on_any_driver_of_its_major_version(toolkit, driver):
    assert str(find_toolkit(toolkit).min_driver_cuda) == driver


def test_binaries_that_must_all_run_are_as_good_as_the_worst():
    assert cuda.worst(["native", "jit"]) == "jit"
    assert cuda.worst(["jit", "none", "native"]) == "none"


@pytest.mark.parametrize("toolkit", TOOLKITS, ids=str)
def test_the_default_list_serves_every_gpu_of_the_toolkit_and_later_ones(toolkit):
    assert {verdict(toolkit.default_archs, gpu.capability) for gpu in toolkit.gpus} == {"native"}
    assert verdict(toolkit.default_archs, Version(20, 0)) == "jit"
    assert all(map(toolkit.supports, toolkit.default_archs))


@pytest.mark.parametrize(
    ("toolkit", "arch", "expected"),
    [
        ("13.0", "sm_52", "sm_75"),
        ("13.0", "compute_72", "compute_75"),
        ("12.8", "sm_10", "sm_50"),
        ("11.0", "sm_30", "sm_35"),
        ("13.0", "sm_101a", "sm_110a"),
        ("12.9", "sm_110", "sm_101"),
        ("12.8", "sm_100f", "sm_100"),
        ("11.8", "sm_90a", "sm_90"),
        ("12.4", "sm_120", "compute_90"),
        ("12.4", "sm_80", "sm_80"),
    ],
)
def test_replacement(toolkit, arch, expected):
    assert str(find_toolkit(toolkit).replacement(Arch.parse(arch))) == expected


def test_a_newer_toolkit_refuses_only_what_was_dropped_before_it():
    toolkit = find_toolkit("14.2.1")
    assert (toolkit.known, toolkit.max_gcc) == (False, None)
    assert [toolkit.supports(arch) for arch in archs("sm_75 sm_140a sm_70 sm_101")] == [
        True,
        True,
        False,
        False,
    ]


def test_nothing_is_claimed_of_a_toolkit_older_than_the_table():
    toolkit = find_toolkit("7.5")
    assert not toolkit.known
    assert toolkit.supports(Arch.parse("sm_20"))


def test_versions_compare_as_numbers():
    assert Version.parse("12.10") > Version.parse("12.9.86") > Version.parse("12.*")
    with pytest.raises(InputError, match="'None' is not a version"):
        Version.parse("None")


def test_ptx_names_the_oldest_toolkit_that_reads_it():
    assert cuda.toolkit_of_ptx(Version(6, 3)).version == (10, 0)
    assert cuda.toolkit_of_ptx(Version(8, 5)).version == (12, 5)
    assert cuda.toolkit_of_ptx(Version(42, 0)) is None


@pytest.mark.parametrize("name", ["8.9", "89", "sm_89", "l4", "NVIDIA GeForce RTX 4070 Ti SUPER", "rtx-40"])
def test_a_gpu_by_any_of_its_names(name):
    assert str(find_gpu(name)) == "L4 (8.9)"


def test_gpus_that_are_not_in_the_table():
    assert str(find_gpu("14.0")) == "14.0"
    with pytest.raises(InputError) as raised:
        find_gpu("H10O")
    assert "Did you mean H100?" in raised.value.fix
    with pytest.raises(InputError):
        find_gpu("RTX 4000")  # a workstation card of another generation than the RTX 40 series


@pytest.mark.parametrize(
    ("soname", "majors", "package"),
    [
        ("libcudart.so.12", {12}, "cuda-cudart"),
        ("libcudart.so.11.0", {11}, "cudatoolkit"),
        ("libcublasLt.so.13", {13}, "libcublas"),
        ("libcufft.so.11", {12}, "libcufft"),
        ("libcusparse.so.12", {12, 13}, "libcusparse"),
        ("libcurand.so.10", {10, 11, 12, 13}, "libcurand"),
        ("libcurand.so.10.0", {10}, "cudatoolkit"),
        ("libcuda.so.1", set(), None),
        ("libcudnn.so.9", set(), None),
    ],
)
def test_sonames(soname, majors, package):
    assert (cuda.majors_of_soname(soname), cuda.package_of_soname(soname)) == (majors, package)


@pytest.mark.parametrize(
    ("name", "version", "majors"),
    [
        ("cuda-nvcc_linux-64", "12.8.93", {12}),
        ("cudatoolkit", "10.0.130", {10}),
        ("libcufft-dev", "12.*", {13}),
        ("cuda-python", "12.8", set()),
        ("libcublas", "*", set()),
    ],
)
def test_packages(name, version, majors):
    assert cuda.majors_of_package(name, version) == majors
