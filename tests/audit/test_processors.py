"""wrong-architecture, cpu-instructions and executable-stack."""

import struct

import pytest

pytestmark = pytest.mark.real

X86, AARCH64, ARM, I386, BPF, AMDGPU = 62, 183, 40, 3, 247, 224
LOOP = "void scale(float *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i] * n + i; }\n"
CHECK = 'int ask(void) { int b; __asm__("cpuid" : "=b"(b) : "a"(7) : "ecx", "edx"); return b; }\n'
MODULE = "lib/python3.12/site-packages/k/_k.cpython-312-x86_64-linux-gnu.so"


def built_for(machine, data):
    return data[:18] + struct.pack("<H", machine) + data[20:]


def of_rule(found, rule):
    return {key.split()[0]: text for key, text in found.items() if key.endswith(f" {rule}")}


@pytest.fixture(scope="module")
def library(cc):
    return cc.library(needs=["libc.so.6"])


@pytest.fixture(scope="module")
def fast(cc):
    """A library with AVX2 and FMA, and no soname."""
    return cc.run("gcc", "-shared", "-fPIC", "-O3", "-march=haswell", cc.file(LOOP, ".c"))


@pytest.mark.parametrize(
    ("subdir", "name", "path", "machine", "severity"),
    [
        ("linux-aarch64", "k", "lib/libk.so", X86, "error"),
        ("linux-aarch64", "k", MODULE, X86, "error"),
        ("linux-64", "k", "bin/k", AARCH64, "error"),
        ("osx-arm64", "k", "bin/k", AARCH64, "error"),
        ("noarch", "k", MODULE, X86, "error"),
        ("noarch", "k", "share/k/libk.so", X86, "warning"),
        ("linux-64", "k", "libexec/k/helper", AARCH64, "warning"),
        ("linux-64", "k", "bin/k", I386, "warning"),
        ("linux-aarch64", "k", "lib/libk.so", AARCH64, None),
        ("linux-64", "k", "aarch64-conda-linux-gnu/lib/libk.so", AARCH64, None),
        ("linux-64", "k", "bin/gdbserver-arm64", AARCH64, None),
        ("linux-64", "k", "lib32/libk.so", I386, None),
        ("linux-64", "k", "opt/sysroot/lib/libk.so", AARCH64, None),
        ("linux-64", "k", "share/qemu/openbios", ARM, None),
        ("linux-64", "k", "lib/k/testdata/libk.so", AARCH64, None),
        ("linux-64", "k", "lib/probe.so", BPF, None),
        ("linux-64", "k", "lib/kernels.so", AMDGPU, None),
        ("noarch", "k_linux-64", "targets/lib/libk.so", X86, None),
        ("noarch", "k", "site-packages/k/attach_linux_amd64.so", X86, None),
    ],
)
def test_binaries_for_another_processor(pack, findings, library, subdir, name, path, machine, severity):
    package = pack({path: built_for(machine, library)}, name, subdir=subdir)
    found = of_rule(findings(package), "wrong-architecture")
    assert list(found) == ([severity] if severity else [])
    assert all(path in text for text in found.values())


def test_objects_and_static_archives_have_a_processor_too(cc, pack, findings):
    code = cc.run("gcc", "-c", cc.file(LOOP, ".c"))
    files = {
        "lib/k.o": code,
        "lib/libk.a": cc.run("x86_64-conda-linux-gnu-ar", cc.file(code, ".o"), option="rcs"),
    }
    assert (
        "x86-64: lib/k.o and lib/libk.a"
        in findings(pack(files, subdir="linux-ppc64le"))["warning wrong-architecture"]
    )
    assert not of_rule(findings(pack(files)), "wrong-architecture")


def test_new_instructions_are_named_once_for_the_package(pack, findings, fast):
    text = findings(pack({"lib/liba.so": fast, "lib/libb.so": fast}))["warning cpu-instructions"]
    assert "lib/liba.so uses AVX2, FMA and AVX (x86-64-v3)" in text
    assert "lib/libb.so" in text
    assert "'_x86_64-microarch-level >=3'" in text


@pytest.mark.parametrize(
    ("spec", "is_enough"),
    [
        ("_x86_64-microarch-level >=3", True),
        ("x86_64-microarch-level 4.*", True),
        ("__archspec 1.* x86_64_v3", True),
        ("__archspec 1 ^(haswell|zen2)$", True),
        ("_x86_64-microarch-level >=2", False),
        ("_x86_64-microarch-level <4", False),
        ("__archspec 1 sandybridge", False),
        ("__archspec 1 x86_64", False),
    ],
)
def test_a_declared_level_allows_its_instructions(pack, findings, fast, spec, is_enough):
    assert (
        "warning cpu-instructions" not in findings(pack({"lib/libk.so": fast}, depends=[spec]))
    ) == is_enough


@pytest.mark.parametrize(
    ("path", "is_chosen"),
    [
        ("lib/libk_avx2.so", True),
        ("bin/libggml-cpu-haswell.so", True),
        ("bin.AVX2_256/k", True),
        ("lib/glibc-hwcaps/x86-64-v3/libk.so", True),
        ("lib/glibc-hwcaps/x86-64-v2/libk.so", False),
        ("lib/libsimdjson.so", False),
    ],
)
def test_a_build_that_is_named_for_its_processor_is_chosen_at_run_time(pack, findings, fast, path, is_chosen):
    assert ("warning cpu-instructions" not in findings(pack({path: fast}))) == is_chosen


def test_a_sibling_may_check_the_processor(cc, pack, findings, fast):
    def warns(**front):
        files = {"lib/libfast.so": fast, "lib/libk.so": cc.library(**front)}
        return "warning cpu-instructions" in findings(pack(files))

    assert warns(needs=["libfast.so"])
    assert warns(source=CHECK)
    assert not warns(source=CHECK, needs=["libfast.so"])
    assert not warns(source=CHECK + 'const char *plug_in = "libfast.so";')


def test_level_2_is_only_a_note(cc, pack, findings):
    source = cc.file("int ones(long n) { return __builtin_popcountl(n); }", ".c")
    found = findings(pack({"lib/libk.so": cc.run("gcc", "-shared", "-mpopcnt", source)}))
    assert "popcnt at 0x" in found["note cpu-instructions"]


def test_an_executable_stack_is_asked_for_or_left_unsaid(cc, pack, findings, library):
    asking = cc.library(flags=["-z", "execstack"])
    unmarked = library.replace(struct.pack("<I", 0x6474E551), bytes(4))
    text = findings(pack({"lib/liba.so": asking, "lib/libb.so": unmarked}))["warning executable-stack"]
    assert "stack: lib/liba.so and lib/libb.so\nWith no PT_GNU_STACK header" in text
    program = cc.run("gcc", "-zexecstack", cc.file("int main(void) { return 0; }", ".c"))
    for package in (
        pack({"lib/libk.so": library, "bin/k": program, "share/tests/libk.so": asking}),
        pack({"lib/libk.so": built_for(AARCH64, unmarked)}, subdir="linux-aarch64"),
    ):
        assert not of_rule(findings(package), "executable-stack")
