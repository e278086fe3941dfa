"""The model of the loader against this machine's ld.so, on generated graphs of libraries."""

import os
import random
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from forgeline.audit.loader import Loader
from forgeline.audit.prefix import Prefix
from forgeline.audit.providers import Provider
from forgeline.binary import Metadata, Package, PackageFile
from forgeline.binary.reader import read_binary

pytestmark = pytest.mark.real

GRAPHS = 500
FOLDERS = ("lib", "lib", "lib", "lib/private", "opt")
HOST = """#include <dlfcn.h>
#include <stdio.h>
int main(int n, char **arguments) {
  if (n < 2 || dlopen(arguments[1], RTLD_NOW)) return 0;
  fputs(dlerror(), stderr);
  return 1;
}"""


@dataclass
class Node:
    path: str
    soname: str = ""
    defines: dict = field(default_factory=dict)
    """Symbol: its version as `@@V1` or `@V1`, or empty."""
    uses: dict = field(default_factory=dict)
    """Symbol: `call`, `address` or `weak`."""
    needs: list = field(default_factory=list)
    flags: list = field(default_factory=list)


class Graph:
    """A program and a plug-in, linked against one release of some libraries and run with another."""

    def __init__(self, seed, root, tools):
        self.random, self.root, self.tools = random.Random(seed), root, tools
        self.nodes = []
        for number in range(self.random.randint(2, 4)):
            self.nodes.append(self.library(number))
        self.plug_in = self.user(Node(f"{self.random.choice(FOLDERS)}/plug_in.so"))
        self.program = self.user(Node("bin/main", defines={"from_host": ""}))
        self.plug_in.uses |= {"from_host": "call"} if self.chance(0.4) else {}
        self.program.flags += ["--export-dynamic"] * self.chance(0.8)
        for node in (*self.nodes, self.plug_in, self.program):
            self.link(node)
        for node in self.nodes:
            self.change(node)

    def chance(self, probability):
        return self.random.random() < probability

    def library(self, number):
        name, is_versioned = f"lib{number}.so.1", self.chance(0.5)
        versions = ("@@V1", "@@V2", "") if is_versioned else ("",)
        defines = {f"f{number}{letter}": self.random.choice(versions) for letter in "abc"}
        defines |= {"shared": self.random.choice(versions)} if self.chance(0.4) else {}
        path = f"{self.random.choice(FOLDERS)}/{name}"
        return self.user(Node(path, soname="" if self.chance(0.06) else name, defines=defines))

    def user(self, node):
        node.needs = [other for other in self.nodes if self.chance(0.6)]
        # A library may also use the symbols of one that it does not link.
        sources = node.needs if node.path == "bin/main" or self.chance(0.85) else self.nodes
        offered = [name for other in sources for name in other.defines if name not in node.defines]
        node.uses = {
            name: self.random.choice(("call", "call", "address", "weak"))
            for name in offered
            if self.chance(0.5)
        }
        here = Path(node.path).parent
        entries = [
            self.random.choice(("$ORIGIN", "${ORIGIN}")) + "/" + os.path.relpath(folder, here)
            for folder in dict.fromkeys(FOLDERS)
            if self.chance(0.85)
        ]
        entries += ["$ORIGIN/absent/../../opt", f"{self.root}/opt"][self.random.randrange(8) :][:1]
        self.random.shuffle(entries)
        node.flags += [f"-rpath={':'.join(entries)}"] if entries and self.chance(0.8) else []
        node.flags += [
            self.random.choice(("--enable-new-dtags", "--disable-new-dtags", "--disable-new-dtags"))
        ]
        node.flags += [
            self.random.choice(("-znow", "-zlazy")),
            f"--hash-style={self.random.choice(('gnu', 'sysv'))}",
        ]
        return node

    def change(self, node):
        """What a later release, or careless packaging, does to a library."""
        file, name = self.root / node.path, self.random.choice(list(node.defines))
        elsewhere = self.root / self.random.choice(FOLDERS) / file.name
        elsewhere.parent.mkdir(parents=True, exist_ok=True)
        change = self.random.choice(
            ("drop", "version", "hide", "plain", "versioned", "link", "copy", "none", "none", "none")
        )
        if change in ("link", "copy") and elsewhere != file:
            if change == "link":
                file.rename(elsewhere.with_name(f"{file.name}.0"))
                file.symlink_to(os.path.relpath(f"{elsewhere}.0", file.parent))
                return
            node.path = str(elsewhere.relative_to(self.root))
        if change in ("drop", "copy"):
            del node.defines[name]
        node.defines = {
            "version": {symbol: version.replace("V2", "V3") for symbol, version in node.defines.items()},
            "hide": node.defines | {name: self.random.choice(("@V1", "@V2"))},
            "plain": dict.fromkeys(node.defines, ""),
            "versioned": {symbol: version or "@@V2" for symbol, version in node.defines.items()},
        }.get(change, node.defines)
        if change != "none":
            self.link(node)

    def link(self, node):
        output, scratch = self.root / node.path, self.root.with_name(f"{self.root.name}-scratch")
        output.parent.mkdir(parents=True, exist_ok=True)
        lines = [".text", "call puts@PLT"]
        for name, how in node.uses.items():
            lines += [f".weak {name}"] * (how == "weak")
            lines += [f"call {name}@PLT" if how == "call" else f"mov {name}@GOTPCREL(%rip), %rax"]
        for name, version in node.defines.items():
            lines += [f".globl {name}", f".type {name}, @function", f"{name}: ret"]
            lines += [f".symver {name}, {name}{version}, remove"] * bool(version)
        subprocess.run(
            [self.tools["as"], "-o", f"{scratch}.o"], input="\n".join(lines) + "\n", text=True, check=True
        )
        flags = list(node.flags)
        if versions := sorted({version.lstrip("@") for version in node.defines.values()} - {""}):
            Path(f"{scratch}.map").write_text("".join(f"{version} {{}};" for version in versions))
            flags.append(f"--version-script={scratch}.map")
        if node.path == "bin/main":
            flags += [*self.tools["program"], "--unresolved-symbols=ignore-in-shared-libs"]
        else:
            flags += ["-shared", *([f"-soname={node.soname}"] if node.soname else [])]
        # Without a soname, the path that the linker was given becomes the needed name.
        needs = [self.root / other.path if len(other.uses) % 2 else other.path for other in node.needs]
        command = [
            self.tools["ld"],
            "-o",
            f"{scratch}.out",
            f"{scratch}.o",
            *flags,
            *needs,
            *self.tools["libc"],
        ]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        Path(f"{scratch}.out").replace(output)


def model(root):
    paths = {str(path.relative_to(root)): path for path in root.rglob("*") if not path.is_dir()}
    files = {
        name: PackageFile(link=str(path.readlink()) if path.is_symlink() else None, placeholder=str(root))
        for name, path in paths.items()
    }
    binaries = []
    for name in (name for name, file in files.items() if not file.link):
        with paths[name].open("rb") as stream:
            binaries.append(read_binary(name, stream))
    package = Package(
        path="graph", metadata=Metadata(name="graph", listed=files), files=files, binaries=tuple(binaries)
    )
    return Loader(Prefix([Provider.of(package)]))


def predicted(loader, process):
    """What `ldd -r` would list: the files, and the missing libraries, versions and symbols."""
    files = process.added
    return {
        "files": [file.path for file in files[1:]],
        "libraries": {name for _, name in process.not_found},
        "versions": {(f.path, version) for f in files for _, version in loader.missing_versions(process, f)},
        "symbols": {(f.path, symbol) for f in files for symbol in loader.undefined_symbols(process, f)},
    }


def run(root, *arguments, **variables):
    return subprocess.run(
        [root / "bin/main", *arguments], cwd="/", env=variables, capture_output=True, text=True
    )


def traced(root):
    done = run(root, LD_TRACE_LOADED_OBJECTS="1", LD_WARN="1", LD_BIND_NOW="1")
    said = done.stdout + done.stderr

    def inside(path):
        return str(Path(path).resolve().relative_to(root))

    symbols = re.findall(r"undefined symbol: (\w+)(?:, version (\w+))?\t\((.+)\)", said)
    return {
        "files": [inside(path) for path in re.findall(rf"({re.escape(str(root))}\S+) \(0x", said)],
        "libraries": set(re.findall(r"(\S+) => not found", said)),
        "versions": {
            (inside(path), v) for v, path in re.findall(r"`(\w+)' not found \(required by (.+)\)", said)
        },
        "symbols": {(inside(path), f"{name}@{version}".rstrip("@")) for name, version, path in symbols},
    }


def compare(seed, root, tools):
    """The kinds of outcome that this graph shows."""
    graph = Graph(seed, root, tools)
    loader = model(root)
    process = loader.load("bin/main")
    ours, real = predicted(loader, process), traced(root)
    if real["libraries"]:  # ld.so stops there; only a trace goes on, and it then skips some searches
        assert ours["libraries"] >= real["libraries"], seed
        assert f"libraries: {process.not_found[0][1]}: cannot open" in run(root).stderr, seed
        return "library"
    assert ours == real, seed
    immediate = {
        (f.path, symbol) for f in process.added for symbol in f.linkage.symbols.immediate.split("\0")
    }
    starts = not ours["versions"] and not ours["symbols"] & immediate
    assert (run(root).returncode == 0) == starts, seed
    if not starts:
        return "version" if ours["versions"] else "symbol"
    opened = predicted(loader, loader.load(graph.plug_in.path, process))
    missing = {
        *opened["libraries"],
        *(name.partition("@")[0] for _, name in opened["versions"] | opened["symbols"]),
    }
    done = run(root, root / graph.plug_in.path)
    assert (done.returncode == 0) == (not missing), (seed, done.stderr)
    assert not missing or any(name in done.stderr for name in missing), (seed, done.stderr)
    return "plug-in fails" if missing else "lazy symbol" if ours["symbols"] else "all load"


def test_generated_graphs_load_as_predicted(cc, tmp_path):
    sysroot = cc.prefix / "x86_64-conda-linux-gnu/sysroot"
    host = cc.file(cc.run("gcc", "-c", "-fPIC", cc.file(HOST, ".c")), ".o")
    start_files = [
        sysroot / "usr/lib64" / name for name in ("Scrt1.o", "crti.o", "crtn.o", "libc_nonshared.a")
    ]
    tools = {name: cc.prefix / f"bin/x86_64-conda-linux-gnu-{name}" for name in ("as", "ld")} | {
        "libc": [sysroot / "lib64/libc.so.6"],
        "program": [
            "-pie",
            "--dynamic-linker=/lib64/ld-linux-x86-64.so.2",
            host,
            *start_files,
            sysroot / "lib64/libdl.so.2",
        ],
    }
    with ThreadPoolExecutor(2) as pool:
        outcomes = Counter(
            pool.map(lambda seed: compare(seed, tmp_path.resolve() / str(seed), tools), range(GRAPHS))
        )
    assert len(outcomes) == 6, outcomes
    assert min(outcomes.values()) >= 5, outcomes
