"""Generate CUDA programs and libraries, and record what a real GPU does with each of their kernels.

On a machine with a GPU, and with nvcc 13.0 on PATH:

    python3 tests/support/cuda_programs.py FOLDER > tests/audit/gpu_runs/GPU.jsonl

It builds in FOLDER, and needs only the standard library. The first line of the output describes the machine.
"""

import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SEED, RANDOM_PROGRAMS = 14, 40

# run_N returns 0, CUDA's error code, or -1 for a wrong result.
KERNEL = """
{declaration}
__global__ void kernel_{n}(int *x) {{ *x = {value}; }}
extern "C" int run_{n}() {{
  int *x, result = 0;
  if (int error = cudaMalloc(&x, sizeof result)) return error;
  kernel_{n}<<<1, 1>>>(x);
  if (int error = cudaGetLastError()) return error;
  if (int error = cudaMemcpy(&result, x, sizeof result, cudaMemcpyDeviceToHost)) return error;
  return result == 42 ? 0 : -1;
}}
"""
# The declaration before each kind of kernel, and the value that it stores
KERNELS = {
    "kernel": ("", "42"),
    "template": ("template <int N = 42> static", "N"),
    "caller": ("extern __device__ int answer();", "answer()"),
    "reader": ("extern __device__ int stored;", "stored"),
    "printer": ("#include <stdio.h>", 'printf("%s", "") < 0 ? 0 : 42'),
    "device-runtime": ("", "42 + cudaGetLastError()"),
    "not-hopper": ("#if __CUDA_ARCH__ != 900", "42"),
}
WITHOUT_KERNEL = {
    "stored": "__device__ int stored = 42;",
    "host": "int host_{n}() {{ return cudaDeviceSynchronize(); }}",
    "variable": "__device__ int variable_{n}[4] = {{1, 2, 3, 4}};",
    "function": "__device__ int answer() {{ return 42; }}",
}
MAIN = """
#include <stdio.h>
#include <stdlib.h>
{declarations}
int main(int argc, char **argv) {{ switch (atoi(argv[1])) {{ {cases} }} }}
"""


@dataclass(frozen=True)
class Unit:
    """One source file."""

    code: str
    """Its targets, such as `sm_80 compute_80` or `lto_80`, or nvcc's own flags."""
    content: str = "kernel"
    """A key of KERNELS or WITHOUT_KERNEL. A `caller` needs a `function`, and a `reader` a `stored`."""
    link: int | None = None
    """For relocatable code, the index of its device link."""


@dataclass(frozen=True)
class Program:
    name: str
    units: tuple[Unit, ...]
    links: tuple[str, ...] = ()
    """The targets of each device link."""
    form: str = "program"
    """What is audited: a `program`, a `library`, an `archive`, or a `linked archive`, with its links."""
    flags: str = ""
    final: str = "sm_75"
    """The targets of nvcc's last step, which adds an image with no kernel."""

    @property
    def kernels(self):
        return [n for n, unit in enumerate(self.units) if unit.content not in WITHOUT_KERNEL]

    def __str__(self):
        units = ", ".join(
            f"{u.content} {u.code}" + ("" if u.link is None else f" in link {u.link}") for u in self.units
        )
        links = "".join(f"; link {n} for {code}" for n, code in enumerate(self.links))
        return f"{self.form}: {units}{links}; final {self.final} {self.flags}".strip()


def whole(name, *code, **options):
    return Program(name, tuple(Unit(c) if isinstance(c, str) else c for c in code), **options)


def linked(name, *code, link, **options):
    units = (Unit(c, link=0) if isinstance(c, str) else c for c in code)
    return Program(name, tuple(units), (link,) if isinstance(link, str) else link, **options)


def chosen():
    """One program for each thing that the driver might do."""
    both, caller = "sm_80 compute_80", Unit("sm_80 compute_80", "caller", 0)
    return [
        whole("native", "sm_90"),
        whole("older", "sm_80 sm_89"),
        whole("newer", "sm_100 compute_100"),
        whole("ptx", both),
        whole("a", "sm_90a"),
        whole("a-ptx", "compute_90a"),
        whole("a-newer", "sm_90", "sm_100a"),
        whole("f", "sm_100f compute_100f"),
        whole("f-and-ptx", "sm_120f compute_75"),
        whole("jetson", "sm_87 compute_87"),
        whole("half", "sm_90", "sm_80"),
        whole("half-ptx", "sm_90", "compute_80"),
        whole("empty-link-image", "sm_80", "sm_80", final="sm_90"),
        whole("host-unit-fits", "sm_80", Unit("sm_90", "host")),
        whole("host-unit-misfits", "sm_90", Unit("sm_80", "host"), Unit("compute_80", "host")),
        whole("variable-fits", "sm_80", Unit("sm_90 compute_90", "variable")),
        whole("variable-misfits", "sm_90", Unit("sm_80", "variable")),
        whole("optional", "sm_75 sm_80 sm_90 sm_100", "sm_75", "sm_80", "sm_90a", "sm_100f", form="library"),
        whole("lz4", "sm_90", "sm_80", flags="-Xfatbin=-compress-all --compress-mode=speed"),
        whole("zstd", "sm_90", "sm_80", flags="-Xfatbin=-compress-all --compress-mode=size"),
        whole("uncompressed", "compute_75", "compute_100", flags="--compress-mode=none"),
        whole("archive-half", "sm_90", "sm_86", form="archive"),
        whole("debug", "sm_90", "sm_80", flags="-G"),
        linked("rdc-native", "sm_90", "sm_90", link="sm_90"),
        linked("rdc-ptx", both, both, link=both),
        linked("rdc-only-ptx", "compute_80", "compute_80", link="compute_80"),
        linked("rdc-no-ptx", "sm_80", "sm_80", link="sm_80"),
        linked("rdc-one-without-ptx", both, "sm_80", link="sm_80"),
        linked("rdc-function", caller, Unit(both, "function", 0), link=both, form="library"),
        linked("rdc-function-without-ptx", caller, Unit("sm_80", "function", 0), link="sm_80"),
        linked("rdc-host-without-ptx", both, Unit("sm_80", "host", 0), link="sm_80"),
        linked("rdc-unlinked-sass", "sm_80 sm_90", "sm_80 sm_90", link="sm_80"),
        linked("rdc-unlinked-sass-and-ptx", "sm_80 sm_90", both, link="sm_80"),
        linked("rdc-ptx-linked-ahead", "compute_80", both, link="sm_90"),
        linked("rdc-link-lacks-all", "sm_80", "sm_80", link="sm_80 sm_90"),
        linked("rdc-link-lacks-one", "sm_80 sm_90", "sm_80", link="sm_80 sm_90"),
        linked("rdc-linked-for-newer", both, link="sm_100"),
        linked("rdc-a", "sm_90a", "sm_90", link="sm_90a"),
        linked("rdc-a-ptx", "compute_90a", "compute_80", link="compute_90a"),
        linked("rdc-and-whole", both, Unit("sm_80"), link=both),
        linked("two-links", both, Unit("sm_80", link=1), link=(both, "sm_80")),
        linked("two-links-run", "sm_90", Unit(both, link=1), link=("sm_90", both), form="library"),
        linked("rdc-archive", both, both, link=both, form="archive"),
        linked("rdc-linked-archive", both, both, link="sm_80", form="linked archive"),
        linked("rdc-linked-archive-no-ptx", both, "sm_80", link="sm_80", form="linked archive"),
        linked("rdc-gc", both, both, link=both, flags="-Xlinker=--gc-sections,--strip-all"),
        linked("lto-native", "lto_90", "lto_90", link="sm_90"),
        linked("lto-ahead", "lto_80", "lto_80", link="sm_90"),
        linked("lto-older", "lto_80", "lto_80", link="sm_80"),
        linked("lto-older-library", "lto_75", link="sm_75", form="library"),
        linked("lto-newer", "lto_100", link="sm_100"),
        linked("lto-with-ptx", "lto_80 compute_80", "lto_80 compute_80", link="sm_80"),
        linked("lto-and-ptx", "lto_80", both, link="sm_80"),
        linked("lto-and-sass", "lto_80", "sm_80", link="sm_80"),
        linked("lto-unlinked", "lto_80 lto_90", link="sm_80"),
        linked("lto-link-ptx", "lto_80", "lto_80", link=both),
        linked("lto-archive", "lto_80", link="sm_80", form="archive"),
        linked("lto-and-ptx-archive", "lto_80 compute_80", link="sm_80", form="archive"),
        linked("lto-shorthand", "-arch=sm_80 -dlto", "-arch=sm_80 -dlto", link="-arch=sm_80"),
        linked("lto-arch", "-arch=lto_80", link="-arch=sm_80"),
        linked("rdc-host-with-ptx", "sm_80 sm_90", Unit(both, "host", 0), link="sm_80"),
        linked("rdc-bystander", caller, both, Unit("sm_80", "function", 0), link="sm_80"),
        linked("rdc-unused-function", both, Unit("sm_80", "function", 0), link="sm_80"),
        linked("rdc-function-archive", caller, Unit("sm_80", "function", 0), link="sm_80", form="archive"),
        linked("rdc-ptx-caller", Unit("compute_80", "caller", 0), Unit("sm_80", "function", 0), link="sm_80"),
        linked("rdc-empty-link-image", both, link="sm_75", final="sm_90"),
        linked("rdc-lz4", caller, Unit("sm_80", "function", 0), link="sm_80", flags="--compress-mode=speed"),
        whole("empty-image", Unit("compute_80 sm_90 sm_100", "not-hopper")),
        whole("empty-image-and-kernel", "sm_90 sm_100", Unit("sm_90 sm_100", "not-hopper")),
        whole("template", Unit("sm_90", "template"), Unit("sm_80", "template")),
        linked("rdc-template", Unit(both, "template", 0), Unit("sm_80", "template", 0), link="sm_80"),
        linked("rdc-variable", Unit(both, "reader", 0), Unit(both, "stored", 0), link="sm_80"),
        linked("rdc-variable-without-ptx", Unit(both, "reader", 0), Unit("sm_80", "stored", 0), link="sm_80"),
        linked("rdc-device-runtime", Unit(both, "device-runtime", 0), link="sm_80"),
        linked("rdc-device-runtime-no-ptx", Unit("sm_80", "device-runtime", 0), link="sm_80"),
        linked("rdc-a-in-plain-link", "sm_90a", "sm_90", link="sm_90"),
        linked("rdc-a-unlinked", "sm_80 sm_90a", both, link="sm_80"),
        linked(
            "rdc-sass-caller", Unit("sm_80 sm_90", "caller", 0), Unit("sm_80", "function", 0), link="sm_80"
        ),
        linked("lto-function", caller, Unit("lto_80", "function", 0), link="sm_80"),
        linked("lto-and-printf", Unit(both, "printer", 0), "lto_80", link="sm_80"),
        linked("lto-and-device-runtime", Unit(both, "device-runtime", 0), "lto_80", link="sm_80"),
        linked("lto-inlined", Unit("lto_80", "caller", 0), Unit("lto_80 sm_90", "function", 0), link="sm_80"),
        linked(
            "two-links-variable",
            Unit("sm_80 sm_90", "reader", 0),
            Unit(both, "stored", 0),
            Unit("sm_90", link=1),
            link=("sm_80", "sm_90"),
        ),
    ]


def generated(rng, name):
    """Whole-program units for any targets, and up to two device links whose units share a target."""
    pool = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_90", "sm_90a", "sm_100", "sm_100f", "sm_120a"]
    pool += ["compute_75", "compute_80", "compute_90", "compute_90a", "compute_100", "compute_120f"]

    def targets(*given, most):
        # nvcc refuses a plain target beside its `f` form.
        by_gpu = {code.removesuffix("f"): code for code in (*rng.sample(pool, rng.randint(0, most)), *given)}
        return " ".join(sorted(by_gpu.values()))

    form = rng.choice(["program", "program", "library", "library", "archive", "linked archive"])
    units, links = [], []
    for link in range(rng.choice([0, 0, 1, 1, 2]) if form != "archive" else 0):
        number, kind = rng.choice([75, 80, 80, 86, 90, 100]), rng.choice(["sm", "sm", "sm", "lto"])
        ptx = [f"compute_{number}"] if rng.random() < 0.5 else []
        units += [
            Unit(targets(f"{kind}_{number}", *ptx, most=1), link=link) for _ in range(rng.randint(1, 2))
        ]
        links.append(f"sm_{number}")
    for _ in range(rng.randint(0, 1) if links else rng.randint(1, 3)):
        units.append(Unit(targets(rng.choice(pool), most=2)))
    if rng.random() < 0.3:
        units.append(Unit(rng.choice(pool), rng.choice(["host", "variable"])))
    mode = rng.choice(["none", "speed", "balance", "size", "default"])
    flags = f"--compress-mode={mode}" + rng.choice(
        ["", " -Xfatbin=-compress-all"] if mode != "none" else [""]
    )
    return Program(name, tuple(units), tuple(links), form, flags, rng.choice(["sm_75", "sm_90"]))


def programs():
    rng = random.Random(SEED)
    return [*chosen(), *(generated(rng, f"random-{n}") for n in range(RANDOM_PROGRAMS))]


def gencode(code):
    def flag(name):
        return name if name.startswith("-") else f"-gencode=arch=compute_{name.partition('_')[2]},code={name}"

    return list(map(flag, code.split()))


def source(n, unit):
    if unit.content in WITHOUT_KERNEL:
        return WITHOUT_KERNEL[unit.content].format(n=n)
    declaration, value = KERNELS[unit.content]
    text = KERNEL.format(n=n, declaration=declaration, value=value)
    return f"{text}#endif" if declaration.startswith("#if") else text


def build(program, folder, env=None):
    """Build `folder/main`, and return the file to audit."""

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{program}\n{done.stderr}"

    def nvcc(*arguments):
        run("nvcc", "-Xcompiler=-fPIC", *program.flags.split(), *arguments)

    folder.mkdir(parents=True, exist_ok=True)
    objects, device_links = [f"unit{n}.o" for n in range(len(program.units))], []
    for n, unit in enumerate(program.units):
        (folder / f"unit{n}.cu").write_text(source(n, unit))
        nvcc("-c" if unit.link is None else "-dc", *gencode(unit.code), f"unit{n}.cu")
    for n, code in enumerate(program.links):
        members = {name: u for name, u in zip(objects, program.units, strict=True) if u.link == n}
        lto = ["-dlto"] if any("lto" in unit.code for unit in members.values()) else []
        nvcc("-dlink", *lto, *gencode(code), *members, "-o", f"link{n}.o")
        device_links.append(f"link{n}.o")

    declarations = "".join(f"int run_{n}(void);" for n in program.kernels)
    cases = "".join(f'case {n}: printf("%d", run_{n}()); break;' for n in program.kernels)
    (folder / "main.c").write_text(MAIN.format(declarations=declarations, cases=cases))
    final = ["--no-device-link"] if program.links else gencode(program.final)
    if program.form == "program":
        nvcc(*final, "main.c", *objects, *device_links, "-lcudadevrt", "-o", "main")
        return folder / "main"
    if program.form == "library":
        nvcc(*final, "-shared", *objects, *device_links, "-lcudadevrt", "-o", "libk.so")
        run("gcc", "main.c", "libk.so", "-Wl,-rpath,$ORIGIN", "-o", "main")
        return folder / "libk.so"
    inside, outside = (device_links, []) if program.form == "linked archive" else ([], device_links)
    run("gcc-ar", "rc", "libk.a", *objects, *inside)
    nvcc(*final, "main.c", *outside, "libk.a", "-lcudadevrt", "-o", "main")
    return folder / "libk.a"


def record(program, folder):
    """What each kernel returns, in a process of its own, with and without JIT."""

    def statuses(**variables):
        env = os.environ | {"CUDA_CACHE_DISABLE": "1"} | variables
        done = {
            n: subprocess.run([folder / "main", str(n)], env=env, capture_output=True)
            for n in program.kernels
        }
        return {f"kernel_{n}": int(one.stdout or one.returncode) for n, one in done.items()}

    build(program, folder)
    about = {"name": program.name, "program": str(program)}
    return about | {"jit": statuses(), "no_jit": statuses(CUDA_DISABLE_PTX_JIT="1")}


def main(folder):
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    gpu, capability, driver = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    nvcc = subprocess.check_output(["nvcc", "--version"], text=True).split(", V")[1].split()[0]
    machine = {"gpu": gpu, "capability": capability, "driver": driver, "nvcc": nvcc}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = pool.map(lambda program: record(program, folder / program.name), programs())
        sys.stdout.writelines(f"{json.dumps(line)}\n" for line in (machine, *runs))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
