"""Compares the option model and the toolkit table with nvcc from conda-forge."""

import re
import shlex

import pytest

from forgeline import nvcc
from forgeline.cuda import TOOLKITS, Arch, Version, find_toolkit
from forgeline.findings import has_errors
from forgeline.util import process
from support.nvcc_lines import BAD, GOOD

pytestmark = pytest.mark.real

REFUSAL = re.compile("Unknown option|is not defined for option|expected")
SAMPLES = {
    "gpu-architecture": "sm_80",
    "options-file": "/dev/null",
    "optimization-info": "inline",
    "compress-mode": "size",
    "sanitize": "memcheck",
    "extern-mode": "all",
    "intern-mode": "all",
    "cl-version": "2015",
    "generate-code": "arch=compute_80,code=sm_80",
    "gpu-code": "sm_80",
}


class Nvcc:
    def __init__(self, version, prefix, folder):
        self.toolkit, self.prefix, self.folder = find_toolkit(version), prefix, folder
        (folder / "k.cu").write_text("__global__ void k(float *x) { *x += 1; }\n")

    def run(self, *words, program="nvcc"):
        env = {"PATH": f"{self.prefix}/bin:/usr/bin:/bin", "TMPDIR": str(self.folder)}
        env["NVCC_PREPEND_FLAGS"] = f"-ccbin={self.prefix}/bin/g++ -Wno-deprecated-gpu-targets"
        return process.run([self.prefix / "bin" / program, *words], cwd=self.folder, env=env)

    def dry_run(self, line):
        """Return nvcc's verdict on a line, and the steps that it would run."""
        done = self.run("--dryrun", *shlex.split(line), "-c", "k.cu")
        return "error" if done.status else "warning" if "nvcc warning" in done.stderr else "fine", done.stderr

    def model_verdict(self, line):
        findings = nvcc.validate(nvcc.parse(line), self.toolkit).findings
        return "error" if has_errors(findings) else "warning" if findings else "fine"


@pytest.fixture(scope="module", params=["12.8", "13.0"])
def real(request, conda_prefix, tmp_path_factory):
    prefix = conda_prefix(f"cuda-nvcc={request.param}", "gxx=14")
    return Nvcc(request.param, prefix, tmp_path_factory.mktemp("nvcc"))


def test_architectures(real):
    listed = set(re.findall(r"'(sm_\w+)'", real.run("--help", program="ptxas").stdout))
    assert set(map(str, real.toolkit.archs)) == listed


def test_host_compilers(real):
    header = next(real.prefix.glob("targets/*/include/crt/host_config.h")).read_text()
    assert f"gcc versions later than {real.toolkit.max_gcc} are not supported" in header
    assert f"clang version must be less than {real.toolkit.max_clang + 1} " in header


def test_the_newest_cxx_standard_and_the_ptx_version(real):
    assert f"c++{real.toolkit.max_cxx}}}" in real.run("--help").stdout
    assert real.run("-ptx", "k.cu").status == 0
    isa = re.search(r"^\.version (\S+)", (real.folder / "k.ptx").read_text(), re.MULTILINE)[1]
    assert Version.parse(isa) == real.toolkit.ptx_isa


def test_every_documented_option_is_in_the_model(real):
    documented = re.findall(r"^(--\S+) .*\((-\S+)\) *$", real.run("--help").stdout, re.MULTILINE)
    known = {spelling for option in nvcc.OPTIONS.values() for spelling in option.spellings}
    assert len(documented) > 100
    assert {spelling for pair in documented for spelling in pair} <= known


def test_the_model_and_nvcc_agree_on_every_option_and_value(real):
    """With no input file, nvcc reads its options and runs nothing."""
    wrong = []
    for option in nvcc.OPTIONS.values():
        values = [""] if option.takes == "nothing" else option.choices or [SAMPLES.get(option.name, "1")]
        for line in (f"{spelling} {value}" for spelling in option.spellings for value in values):
            [flag] = nvcc.parse(line)
            rules = {found.rule for found in nvcc.validate([flag], real.toolkit).findings}
            refused = bool(rules & {"unsupported-option", "bad-option-value"}) and option.name != "gpu-code"
            if refused != bool(REFUSAL.search(real.run(*flag.words).stderr)):
                wrong.append(line)
    assert wrong == []


def test_the_model_and_nvcc_agree_on_every_architecture(real):
    archs = {arch for toolkit in TOOLKITS for arch in toolkit.archs} | {Arch.parse("sm_80a")}
    lines = [f"-arch={arch}" for arch in archs]
    assert {line: real.model_verdict(line) for line in lines} == {
        line: real.dry_run(line)[0] for line in lines
    }


def test_the_model_and_nvcc_agree_on_every_line(real):
    lines = [*GOOD, *(line for _, line, rule, _ in BAD if rule != "breaks-compile")]
    assert {line: real.model_verdict(line) for line in lines} == {
        line: real.dry_run(line)[0] for line in lines
    }


def test_nvcc_takes_every_corrected_line(real):
    lines = {nvcc.validate(nvcc.parse(line), real.toolkit).line for _, line, _, _ in BAD}
    assert {line: real.dry_run(line)[0] for line in lines} == dict.fromkeys(lines, "fine")


@pytest.mark.parametrize("line", [line for _, line, rule, _ in BAD if rule == "breaks-compile"])
def test_breaks_compile_lines_fail_a_real_compile(real, line):
    assert real.run(*shlex.split(line), "-cubin", "k.cu").status != 0


@pytest.mark.parametrize(
    "line", [line for line in GOOD if "arch" in line.replace("-march", "")] + ["-arch=all"]
)
def test_the_model_knows_what_code_a_line_embeds(real, line):
    images = re.findall(r"kind=(elf|ptx),sm=(\w+)", real.dry_run(line)[1])
    embedded = {Arch.parse(f"{'sm' if kind == 'elf' else 'compute'}_{label}") for kind, label in images}
    assert set(nvcc.requested_archs(nvcc.parse(line), real.toolkit)) == embedded
