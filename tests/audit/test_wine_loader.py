"""The model of Windows' loader against Wine's, on generated graphs of DLLs."""

import random
import re
from collections import Counter
from io import BytesIO

import pytest

from forgeline.audit.environments import load_with
from forgeline.audit.providers import Dependencies
from forgeline.binary import Metadata, Package, PackageFile
from forgeline.binary.reader import read_binary
from forgeline.platforms import WINDOWS_PATH
from support.pe_files import AMD64, ARM64, dll
from support.wine import wine as wine

pytestmark = [pytest.mark.real, pytest.mark.full]

GRAPHS = 100
FOLDERS = ("Library/bin",) * 6 + ("", "Scripts", "opt", "Library/lib")


def generate(seed):
    """A program's path, and all the files. Some DLLs are misplaced, doubled, old or for another processor."""
    chance = random.Random(seed)
    names = [f"lib{letter}" for letter in "abcde"[: chance.randint(1, 5)]]

    def spelt(name):
        return chance.choice([str.lower, str.upper, str.title])(f"{name}.dll")

    def binary(later, **options):
        imports, delayed = {"KERNEL32.dll": ["Sleep"]}, {}
        for name in chance.sample(later, min(len(later), chance.randint(1, 2))):
            (delayed if chance.random() < 0.15 else imports)[spelt(name)] = chance.sample(["f", "g", "#2"], 2)
        exports = ["f", f"g={later[-1]}.g" if later and chance.random() < 0.3 else "g"]
        return dll(
            *exports[: 1 if chance.random() < 0.15 else 2], imports=imports, delayed=delayed, **options
        )

    program = f"{chance.choice(['Library/bin', 'Scripts', 'opt'])}/app.exe"
    files = {program: binary(names, is_program=True)}
    for index, name in enumerate(names):
        for folder in dict.fromkeys(chance.sample(FOLDERS, chance.choice([0, *[1] * 8, *[2] * 5]))):
            machine = ARM64 if chance.random() < 0.05 else AMD64
            files[f"{folder}/{spelt(name)}".lstrip("/")] = binary(names[index + 1 :], machine=machine)
    return program, files


def predicted(program, files):
    package = Package(
        path="k",
        metadata=Metadata(name="k", subdir="win-64"),
        files=dict.fromkeys(files, PackageFile()),
        binaries=tuple(read_binary(path, BytesIO(data)) for path, data in files.items()),
    )
    failures = load_with(package, Dependencies()).loading.failures
    fatal = [failure for failure in failures if failure.is_fatal and failure.entry.path == program]
    return {failure.name if failure.kind == "library" else "symbol" for failure in fatal}


def test_generated_graphs_load_as_predicted(wine, tmp_path):
    outcomes = Counter()
    for seed in range(GRAPHS):
        program, files = generate(seed)
        root = tmp_path / str(seed)
        for path, data in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
        done = wine(root / program, path=[root / folder for folder in WINDOWS_PATH])
        # Windows refuses a program that lacks an import. Wine says so, and fails only at the call.
        has_stub = "No implementation for" in done.stderr
        expected = predicted(program, files)
        assert bool(expected) == (done.returncode != 0 or has_stub), (seed, expected, done.stderr[-2000:])
        missing = {
            name.lower() for name in re.findall(r'(?:Library |load module L")(\w+\.dll)', done.stderr, re.I)
        }
        if done.returncode:  # Wine also names each DLL on the way to the missing one
            assert missing & expected, (seed, expected, missing)
        outcomes["library" if done.returncode else "symbol" if has_stub else "loads"] += 1
    assert min(outcomes[kind] for kind in ("library", "symbol", "loads")) >= 10, outcomes
