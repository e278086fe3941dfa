"""Small real binaries, compiled with conda-forge's GCC and nvcc."""

import itertools
import os
import subprocess

import pytest

KERNEL = 'extern "C" __global__ void fill(int *out) { *out = 42; }\n'


class Compilers:
    """Each method returns the bytes of what it built."""

    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder
        self._numbers = itertools.count()

    def file(self, content, suffix=""):
        path = self.folder / f"{next(self._numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run(self, program, *arguments, option="-o"):
        output = self.folder / f"{next(self._numbers)}.out"
        environment = {"PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.defpath}", "TMPDIR": str(self.folder)}
        command = [self.prefix / "bin" / program, option, output, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return output.read_bytes()

    def library(self, soname="libk.so", *, source="", needs=(), rpath="$ORIGIN", flags=()):
        """A shared library that needs these sonames, or libraries as bytes. It lacks GCC's own run path."""
        return self._link(source, needs, rpath, ["-shared", f"-soname={soname}", *flags])

    def program(self, *, source="", needs=(), rpath="$ORIGIN/../lib", flags=()):
        flags = ["-pie", "--dynamic-linker=/lib64/ld-linux-x86-64.so.2", "--allow-shlib-undefined", *flags]
        return self._link(f"void _start(void) {{}}\n{source}", needs, rpath, flags)

    def _link(self, source, needs, rpath, flags):
        code = self.run("gcc", "-c", "-fPIC", self.file(f"int unused;\n{source}", ".c"))
        stubs = [self.file(one if isinstance(one, bytes) else self.library(one), ".so") for one in needs]
        run_path = [] if rpath is None else [f"-rpath={rpath}"]
        return self.run("x86_64-conda-linux-gnu-ld", self.file(code, ".o"), *stubs, *run_path, *flags)

    def nvcc(self, *flags, code=()):
        """Compile the kernel for architectures such as `sm_70` and `compute_70`."""
        targets = [f"-gencode=arch=compute_{name.partition('_')[2]},code={name}" for name in code]
        return self.run("nvcc", "-Wno-deprecated-gpu-targets", self.file(KERNEL, ".cu"), *targets, *flags)

    def embedding(self, data, *, section=".rodata", **options):
        """A library with these bytes in a section."""
        lines = (
            f'.section {section},\\"a\\"',
            ".balign 8",
            f'.incbin \\"{self.file(data)}\\"',
            ".byte 0",
            ".text",
        )
        return self.library(source='__asm__("{}");'.format("\\n".join(lines)), **options)

    def gpu_library(self, *code, **options):
        return self.embedding(self.nvcc("-fatbin", code=code), section=".nv_fatbin", **options)


@pytest.fixture(scope="session")
def cc(conda_prefix, tmp_path_factory):
    return Compilers(conda_prefix("cuda-nvcc=12.8", "gxx=14"), tmp_path_factory.mktemp("cc"))
