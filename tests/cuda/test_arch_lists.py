import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgeline import cuda, nvcc
from forgeline.cuda import Arch, find_gpus, find_toolkit, parse_archs, shortest_archs, verdict
from forgeline.errors import InputError

CUDA_12_9 = find_toolkit("12.9")
SEEDED = settings(derandomize=True, deadline=None, max_examples=50, database=None)
LISTS = st.sets(st.sampled_from([form for arch in CUDA_12_9.archs for form in (arch, arch.ptx)]), min_size=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("75-real;80-virtual;90a", "sm_75 compute_80 sm_90a compute_90a"),
        ('"7.5 9.0a;12.0+PTX"', "sm_75 sm_90a sm_120 compute_120"),
        ("Pascal", "sm_60 sm_61 compute_61"),
        ("compute_52,sm_52; compute_60, sm_61;", "sm_52 compute_52 compute_60 sm_61"),
        ("sm_70,sm_80", "sm_70 sm_80"),
        ("native", ""),
    ],
)
def test_each_tool_s_form_is_read(text, expected):
    assert set(parse_archs(text, CUDA_12_9)) == set(map(Arch.parse, expected.split()))


@pytest.mark.parametrize("text", ["7.5+ptx", "75-fake", "sm_7x", "7"])
def test_a_mistake_is_named(text):
    with pytest.raises(InputError, match="is not a GPU architecture"):
        parse_archs(f"70;{text}", CUDA_12_9)


@SEEDED
@given(LISTS)
def test_conversions_lose_nothing(archs):
    assert set(parse_archs(cuda.to_cudaarchs(archs), CUDA_12_9)) == archs
    assert set(nvcc.requested_archs(nvcc.parse(cuda.to_gencode(archs)), CUDA_12_9)) == archs
    assert set(parse_archs(cuda.to_torch(archs), CUDA_12_9)) == archs | {arch.sass for arch in archs}
    assert set(parse_archs(cuda.to_msbuild(archs), CUDA_12_9)) == archs | {arch.ptx for arch in archs}


@pytest.mark.parametrize(
    ("toolkit", "gpus", "expected"),
    [
        ("12.8", "A100,RTX 3090,L4", "80"),
        ("12.8", "V100,T4,L4,H100", "70-real;89-real;90"),
        ("12.8", "Jetson Orin,L4", "87-real;89"),
        ("12.8", "B300", "100"),
        ("12.9", "Jetson Thor", "101"),
        ("12.4", "A100,B200", "80"),
        ("12.4", "B200", "90-virtual"),
        ("13.0", "V100,T4", "75"),
    ],
)
def test_shortest_list(toolkit, gpus, expected):
    assert cuda.to_cudaarchs(shortest_archs(find_gpus([gpus]), find_toolkit(toolkit))) == expected


@SEEDED
@given(st.sets(st.sampled_from(CUDA_12_9.gpus), min_size=1, max_size=4))
def test_no_shorter_list_serves_the_gpus(gpus):
    def serves(archs):
        return all(verdict(archs, gpu.capability) == "native" for gpu in gpus)

    sass = [arch for arch in shortest_archs(gpus, CUDA_12_9) if arch.kind == "sass"]
    plain = [arch for arch in CUDA_12_9.archs if not arch.suffix]
    assert serves(sass)
    assert not any(map(serves, itertools.combinations(plain, len(sass) - 1)))
