import os
from types import SimpleNamespace

import pytest

from forgeline.build.machine_tools import isolation_advice
from forgeline.builders.build_tools import is_probe, requirement_for
from forgeline.builders.registry import builder_for_tests
from support.scripted import findings
from support.tiny import member

TOOL = "#!/bin/sh\nexit 0\n"

SCRIPT = """\
cmake --version; command -v ninja; g++ -c conftest.cpp; sed 1q /dev/null; meson setup build
bash -c make
env -i {machine}/gfortran -c a.f90
printf '#!{machine}/perl\\n' > generate; chmod +x generate; ./generate
echo "$PATH $(command -v make) $(command -v bash)" > $PREFIX/seen
"""


@pytest.mark.real
def test_a_build_is_told_of_the_tools_that_it_used_also_when_cached(scripted, tmp_path, monkeypatch):
    (machine := tmp_path / "machine").mkdir()
    for name in ("cmake", "ninja", "g++", "meson", "make", "gfortran", "perl"):
        (machine / name).write_text(TOOL)
        (machine / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{machine}:{os.environ['PATH']}")
    tiny = scripted(SCRIPT.format(machine=machine), build=["meson"])
    tiny.release("meson", "1.0", files={"bin/meson": TOOL})
    found = findings(tiny.build(), "machine-tool-used")
    if notes := [finding["message"] for finding in found if finding["severity"] == "note"]:
        pytest.skip(notes[0])
    fixes = sorted(finding["fix"].split("`")[1].lstrip("$") for finding in found)
    assert fixes == ["make", "perl", "{{ compiler('fortran') }}"]
    assert any(f"{machine}/gfortran" in finding["message"] for finding in found)
    seen = member(tiny.package("tiny-*"), "seen")
    assert f" {machine}/make " in seen
    assert "/shell" not in seen
    again = tiny.build()
    assert (again.json["results"][0]["status"], findings(again, "machine-tool-used")) == ("cached", found)


@pytest.mark.real
def test_a_server_that_a_script_leaves_behind_can_still_start_programs(tiny, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    server = f"touch up; cd /; read _ < {pipe}; sh -c 'echo started' > {pipe}.out 2>&1; echo > {pipe}"
    tiny.write(
        "src/hook.sh", f'setsid sh -c "{server}" >/dev/null 2>&1 &\nuntil [ -e up ]; do sleep 0.1; done'
    )
    assert tiny.statuses("--only", "a") == {"a": "built"}
    pipe.write_text("go\n")
    pipe.read_text()
    assert (tmp_path / "pipe.out").read_text() == "started\n"


@pytest.mark.parametrize(
    ("program", "requirement"),
    [
        ("x86_64-linux-gnu-g++-12", "compiler('cxx')"),
        ("ld.gold", "binutils"),
        ("python3.11", "python"),
        ("m4", "m4"),
        ("sed", None),
        ("makefile", None),
        ("python3-config", None),
    ],
)
def test_a_tool_is_known_by_its_name(program, requirement):
    assert requirement_for(program) == requirement


@pytest.mark.parametrize(
    ("command", "folder", "caller", "expected"),
    [
        ("cc -c a.c", "", "make", False),
        ("cc -v -x c - -o a", "", "bash", False),
        ("cc -v", "", "bash", True),
        ("cc -E -dM -", "", "python", True),
        ("gcc -print-prog-name=ld", "", "bash", True),
        ("nvcc a.cu", "/b/CMakeFiles/4.0/CompilerIdCUDA", "cmake", True),
        ("c++ -E a.h -o -", "/b/CMakeFiles/CheckCXX", "cmake", True),
        ("ld --push-state --pop-state", "", "cmake", True),
        ("ld -r a.o", "", "make", False),
        ("python3 -c print(sys.version)", "", "bash", True),
        ("make", "", "bash", False),
        ("make -f /tmp/cc1.mk -j2 all", "", "lto-wrapper", True),
        ("python3 -c 1", "", "cmake", True),
        ("python3 -c 1", "", "bash", False),
        ("python3 generate.py --version 2", "", "cmake", False),
    ],
)
def test_a_probe_is_no_use(command, folder, caller, expected):
    program, *arguments = command.split()
    assert is_probe(program, arguments, folder=folder, caller=caller) == expected


@pytest.mark.parametrize(
    ("excerpt", "step"),
    [
        ("build.sh: line 3: cmake: command not found", "Add `cmake` to"),
        ("make: cc: No such file or directory", "Add `{{ compiler('c') }}` to"),
        ("/usr/bin/env: 'python3': No such file or directory", "Add `python` to"),
        ('a build program corresponding to "Unix Makefiles".\nCMAKE_C_COMPILER not set', "Add `make` to"),
        ("curl: (6) Could not resolve host: example.invalid", "no network"),
        ("cat: /data/table: No such file or directory", "only the recipe's inputs"),
        ("a.c:1:10: fatal error: sys/a.h: No such file or directory", "no advice"),
    ],
)
def test_an_isolated_failure_says_what_is_missing(excerpt, step):
    variant = SimpleNamespace(recipe=SimpleNamespace(builder=builder_for_tests({})))
    assert step in (isolation_advice(excerpt, variant, is_test=False) or "no advice")
