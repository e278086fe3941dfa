import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgeline.binary import Metadata
from forgeline.conda import match_specs
from forgeline.conda.match_specs import (
    admits,
    build_of,
    lower_bound_on,
    normalize,
    parse_spec,
    pinned_version,
    upper_bound,
)
from forgeline.conda.solver import Solver
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name


@pytest.mark.parametrize(
    ("plain", "bracketed"),
    [
        ("__glibc >=2.17", '__glibc[version=">=2.17"]'),
        ("libblas * *mkl", "libblas[build=*mkl]"),
        ("cuda-version 12.8.*", "cuda-version[version='12.8.*']"),
        ("x >=1,<2 a*", 'x[version=">=1,<2", build="a*"]'),
    ],
)
def test_the_bracket_form_says_the_same_as_the_plain_one(plain, bracketed):
    assert parse_spec(bracketed) == parse_spec(plain) != parse_spec(spec_name(plain))
    assert normalize(bracketed) == normalize(plain)


@pytest.mark.parametrize(
    ("spec", "lower", "upper", "pinned"),
    [
        ("x >=2.17,<3.0.a0", "2.17", "None", None),
        ("x >=12.0a0", "12.0", "None", None),
        ("x >12", "12.0", "None", None),
        ("x ~=1.2.3", "1.2", "None", None),
        ("x (>=11.2,<12)|(>=12.4,<13)", "11.2", "None", None),
        ("x !=12.1", "None", "None", None),
        ("x <0a0", "None", "None", None),
        ("x <=2.17", "None", "2.17", None),
        ("x=2.28", "2.28", "2.28", "2.28"),
        ("x ==1.1.1w", "1.1", "None", None),
        ("x ==12.0.0rc1", "12.0", "None", None),
        ("x 14.*", "14.0", "None", "14"),
    ],
)
def test_bounds(spec, lower, upper, pinned):
    assert (str(parse_spec(spec).lower_bound), str(upper_bound(spec)), pinned_version(spec)) == (
        lower,
        upper,
        pinned,
    )


def test_an_invalid_spec_is_unconstrained_and_keeps_its_text():
    assert (parse_spec("x >=>1").lower_bound, build_of("x >=>1"), normalize("x  >=>1")) == (
        None,
        "",
        "x >=>1",
    )


def test_a_channel_or_build_number_is_not_normalized_away():
    assert len({normalize(spec) for spec in ("x", "a::x", "x[build_number=3]")}) == 3


VERSIONS = st.builds("{}.{}".format, st.integers(1, 4), st.integers(0, 3))
CLAUSES = st.builds(
    str.format, st.sampled_from([">={}", ">{}", "<{}", "<={}", "=={}", "!={}", "{}.*"]), VERSIONS
)
RANGES = st.lists(st.lists(CLAUSES, min_size=1, max_size=3).map(",".join), min_size=1, max_size=2).map(
    "|".join
)
GRID = [(major, minor, patch) for major in range(6) for minor in range(5) for patch in range(2)]


@pytest.fixture(scope="module")
def solver():
    with Solver() as solver:
        yield solver


@settings(deadline=None, derandomize=True)
@given(RANGES, st.sampled_from(["x {}", "x[version='{}']", "conda-forge::X {}"]))
def test_name_bound_and_majors_agree_with_matching(solver, versions, form):
    records = [PackageRecord(name="x", version=".".join(map(str, version))) for version in GRID]
    matching = solver.matches((f"x {versions}", record) for record in records)
    admitted = [version for version, matches in zip(GRID, matching, strict=True) if matches]
    spec = parse_spec(form.format(versions))
    assert spec.name == spec_name(form.format(versions)) == "x"
    assert spec.majors & set(range(6)) == {version[0] for version in admitted}
    assert spec.lower_bound == (admitted[0][:2] if admitted and any(admitted[0]) else None)


def interrupt_the_worker():
    assert admits(">=1", "1")
    child = match_specs._shared_worker(os.getpid())._process.child
    child.send_signal(signal.SIGINT)
    child.wait()


def test_parsing_and_matching_go_on_after_the_worker_was_interrupted():
    interrupt_the_worker()
    assert build_of("after-interrupt * a") == "a"
    interrupt_the_worker()
    assert admits(">=3.10", "3.12")


def test_a_program_that_forks_ends_cleanly_and_never_imports_rattler():
    program = (
        "import os, sys\n"
        "from forgeline.conda.match_specs import build_of\n"
        "assert build_of('a * 1') == '1'\n"
        "if not os.fork():\n"
        "    sys.exit(build_of('b * 2') != '2')\n"
        "assert os.wait()[1] == 0 and build_of('c * 3') == '3' and 'rattler' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("spec", "floor", "majors"),
    [
        ("x >=12.9,<13", "12.9", [12]),
        ("x >= 11.2, < 12.0a0", "11.2", [11]),
        ("x>=11,<12.10.0a0", "11.0", [11, 12]),
        ("conda-forge::x 12.8.* *_0", "12.8", [12]),
        ("x=13.0=h1_0", "13.0", [13]),
        ("x 11.8|12.0.*", "11.8", [11, 12]),
        ("x <12", "None", [11]),
        ("x * *_0", "None", [11, 12, 13]),
    ],
)
def test_specs(spec, floor, majors):
    assert str(lower_bound_on(Metadata(depends=(spec,)), "x")) == floor
    assert [major for major in (11, 12, 13) if major in parse_spec(spec).majors] == majors


@pytest.mark.parametrize(
    "spellings",
    [
        ("zlib 1.3.*", "zlib =1.3", "zlib=1.3", "zlib 1.3*", "zlib =1.3.*"),
        ("zlib", "zlib *", "zlib * *"),
        ("zlib >=1.3,<2.0a0", "zlib >= 1.3, < 2", "zlib >=1.3,<2.0.0a0"),
        ("blas * *mkl", "blas =*=*mkl"),
        ("demo ==1.0 h1_0", "demo 1.0 h1_0"),
    ],
)
def test_one_spelling_for_equal_specs(spellings):
    assert len(set(map(normalize, spellings))) == 1


def test_different_specs_stay_different():
    different = (
        "zlib",
        "zlib 1.*",
        "zlib ==1",
        "zlib >=1",
        "zlib 1.0.*",
        "zlib * a",
        "zlib <10a0",
        "zlib <1a0",
    )
    assert len(set(map(normalize, different))) == len(different)
