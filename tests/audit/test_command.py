"""`forgeline audit` on each kind of input, and in each format."""

import errno
import json
import os
from dataclasses import asdict
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import lxml.html
import pytest

from forgeline import audit_packages
from forgeline.conda import indexer, installer
from forgeline.conda.solver import Solver
from forgeline.errors import InputError, UnavailableError
from forgeline.model.solutions import SolveRequest
from support.archives import container
from support.mirror import serving

pytestmark = pytest.mark.usefixtures("home")

TURING = {"lib/k.fatbin": container("sm_75", "sm_90a", "compute_80")}


@pytest.fixture(autouse=True)
def _away_from_any_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_json(forgeline, pack):
    outcome = forgeline("audit", pack(TURING), "--format", "json")
    [package] = outcome.json["packages"]
    [binary] = package["binaries"]
    assert (outcome.status, package["path"]) == (0, "built/linux-64/k-1.0-0.conda")
    assert (binary["needed"], binary["sass"], binary["ptx"]) == ([], ["sm_75", "sm_90a"], ["compute_80"])
    verdicts = [package["gpus"][gpu] for gpu in ("7.0", "7.5", "8.6", "9.0", "12.0")]
    assert verdicts == ["none", "native", "jit", "native", "jit"]
    assert package["limited_by"]["7.0"] == ["lib/k.fatbin"]


def test_text_says_which_binary_cannot_run(forgeline, pack):
    lines = [" ".join(line.split()) for line in forgeline("audit", pack(TURING)).out.splitlines()]
    assert {"V100 7.0 cannot run lib/k.fatbin", "T4 7.5 native", "A100 8.0 JIT lib/k.fatbin"} <= set(lines)


def test_targets_and_ignores_come_from_the_settings(forgeline, pack, write):
    package = pack(TURING)
    assert forgeline("audit", package, "--target-gpu", "7.0,9.0").status == 1
    write({"forgeline.toml": 'version = 1\ntarget-gpus = ["V100"]\n'})
    assert forgeline("audit", package).status == 1
    assert forgeline("audit", package, "--target-gpu", "H100").status == 0
    write(
        {"forgeline.toml": 'version = 1\ntarget-gpus = "V100"\n[[ignore]]\nrule = "gpu-gap"\nreason = "old"'}
    )
    assert forgeline("audit", package).status == 0


def test_a_channel_is_audited_past_a_broken_package(forgeline, pack):
    pack(TURING, build="cuda128_mkl_0", depends=["cuda-version 12.8"])
    pack({"share/k": "x"}, build="cpu_openblas_0")
    broken = pack(TURING, "broken")
    broken.write_bytes(broken.read_bytes()[:-40])
    outcome = forgeline("audit", "built", "--format", "html")
    page = lxml.html.fromstring(outcome.out)
    builds, grid = ([[cell.text_content() for cell in row] for row in body] for body in page.iter("tbody"))
    assert outcome.status == 1
    assert [row[2:5] for row in builds[1:]] == [
        ["cpu_openblas_0", "", "openblas"],
        ["cuda128_mkl_0", "12.8", "mkl"],
    ]
    assert [row[-1] for row in builds[:2]] == ["1 error", "clean"]
    assert [row[:6] for row in grid] == [["k 1.0 cuda128_mkl_0", *["cannot run"] * 3, "native", "JIT"]]
    assert page.findtext(".//article//code") == "corrupt-package"


@pytest.mark.real
def test_a_single_library(forgeline, cc, write):
    write({"libk.so": cc.gpu_library("sm_80", needs=["libz.so.1"])})
    outcome = forgeline("audit", "libk.so", "--format", "json")
    assert outcome.json["packages"][0]["binaries"][0]["needed"] == ["libz.so.1"]
    assert (outcome.status, outcome.rules) == (0, ["no-forward-ptx"])


@pytest.mark.real
def test_an_installed_environment(forgeline, cc, pack, channel, tmp_path):
    built = pack({"bin/k": cc.program(needs=["libz.so.1"])}, depends=["zlib"]).parent.parent
    indexer.index(built)
    with Solver() as solver:
        [solution] = solver.solve([SolveRequest(specs=("k",), channels=(str(built), str(channel)))])
    installer.install(solution.records, tmp_path / "env", label="k")
    outcome = forgeline("audit", "env", "--format", "json")
    assert ([package["name"] for package in outcome.json["packages"]], outcome.rules) == (
        ["k", "libzlib", "zlib"],
        [],
    )
    (tmp_path / "env/lib/libz.so.1").unlink()
    assert forgeline("audit", "env", "--format", "json").rules == ["missing-library", "corrupt-package"]


def test_an_unpacked_package(forgeline, write):
    write(TURING | {"info/index.json": json.dumps({"name": "k"}), "info/files": "lib/k.fatbin\n"})
    assert forgeline("audit", ".", "--format", "json").json["packages"][0]["gpus"]["7.5"] == "native"


@pytest.mark.real
def test_file_lists_are_cached_and_offline_says_what_went_unchecked(forgeline, cc, pack, channel):
    package = pack({"bin/k": cc.program(needs=["libz.so.1", "libx.so"])}, depends=["libzlib"])
    with serving(channel.parent) as mirror:
        arguments = ("audit", package, "-c", f"{mirror.url}/{channel.name}", "--format", "json")
        [note] = forgeline(*arguments, "--offline").json["findings"]
        assert (note["rule"], mirror.requests) == ("unchecked-libraries", [])
        assert "libz.so.1, libx.so" in note["message"]
        online = forgeline(*arguments)
        assert (online.status, online.rules) == (1, ["missing-library"])
        mirror.requests.clear()
        assert (forgeline(*arguments, "--offline").json, mirror.requests) == (online.json, [])


@pytest.mark.real
def test_a_solve_is_reused_only_where_it_finds_everything(forgeline, cc, pack, channel, monkeypatch):
    with serving(channel.parent) as mirror:

        def audit_needing(*sonames):
            package = pack({"bin/k": cc.program(needs=sonames)}, depends=["libzlib"])
            return forgeline("audit", package, "-c", f"{mirror.url}/{channel.name}", "--format", "json").rules

        assert audit_needing("libz.so.1") == []
        monkeypatch.setattr(Solver, "solve", Mock(side_effect=UnavailableError("a fresh solve")))
        assert audit_needing("libz.so.1") == []
        assert audit_needing("libz.so.1", "libx.so") == ["unchecked-libraries"]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("absent.conda", "does not exist"),
        ("notes.txt", "neither a conda package nor a binary"),
        ("docs", "holds no conda package"),
        ("pipe.conda", "holds no conda package"),
        ("libk.so.1", "or the name of a published package"),
        ("docs", "name their files"),
        ("output/noarch/k-1.0-1.conda", "Did you mean k-1.0-0.conda?"),
        (".", "Did you mean the channel output?"),
    ],
)
def test_bad_input(forgeline, write, path, said):
    names = ("notes.txt", "docs/a", "output/noarch/repodata.json", "output/noarch/k-1.0-0.conda")
    os.mkfifo(write(dict.fromkeys(names, "x")) / "pipe.conda")
    outcome = forgeline("audit", path)
    assert (outcome.status, said in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("path", "locked"),
    [("k.conda", "k.conda"), ("lib/k.fatbin", "k.fatbin"), (".", "k.fatbin"), (".", "index.json")],
)
def test_a_file_that_may_not_be_read_is_bad_input(forgeline, write, monkeypatch, path, locked):
    write(TURING | {"k.conda": "", "info/index.json": '{"name": "k"}', "info/files": "lib/k.fatbin\n"})
    unlocked = Path.open

    def refuse(file, *arguments, **options):  # no file mode would stop root
        if file.name == locked:
            raise PermissionError(errno.EACCES, "Permission denied")
        return unlocked(file, *arguments, **options)

    monkeypatch.setattr(Path, "open", refuse)
    outcome = forgeline("audit", path)
    assert outcome.status == 2
    assert f"{locked}\n  fix: Check the path and its permissions." in outcome.err


def test_a_target_that_is_newer_than_the_toolkit_is_offered_ptx(forgeline, pack):
    package = pack({"lib/k.fatbin": container("sm_50", "sm_60")}, constrains=["cuda-version 12.4.*"])
    outcome = forgeline("audit", package, "--target-gpu", "V100,B200,RTX 5090", "--format", "json")
    assert outcome.json["findings"][0]["fix"].startswith("Add sm_70 and compute_90 to")


def test_text_from_a_package_stays_text(forgeline, pack):
    name = "<script>alert(1)<script>[red]\x1b[2J\n::error::x\udcff"
    package = pack({f"{name}.fatbin": container("sm_90")})
    shown = {
        form: forgeline("audit", package, "--format", form).out
        for form in ("text", "html", "junit", "github")
    }
    assert not any("\x1b" in output for output in shown.values())
    assert "[red]\\x1b[2J" in shown["text"]
    assert lxml.html.fromstring(shown["html"]).find(".//script") is None
    assert "<script>alert(1)" in lxml.html.fromstring(shown["html"]).text_content()
    assert "<script>alert(1)" in ElementTree.fromstring(shown["junit"]).findtext(".//system-out")
    token = shown["github"].splitlines()[0].removeprefix("::stop-commands::")
    assert all(
        line.startswith("::warning ") for line in shown["github"].partition(f"::{token}::\n")[2].splitlines()
    )


def test_the_python_api_takes_lone_values_and_gives_the_fields_of_the_json(forgeline, pack):
    package = pack(TURING)
    printed = forgeline("audit", package, "--target-gpu=V100", "--format=json").json
    for paths in (package, str(package), iter([package])):
        result = audit_packages(paths, channels="conda-forge", target_gpus="V100")
        assert result.packages[0].gpus["7.0"] == "none"
        assert {"schema": 1, **json.loads(json.dumps(asdict(result)))} == printed


def test_the_python_api_does_not_pass_an_audit_of_nothing(tmp_path):
    with pytest.raises(InputError, match="nothing to audit"):
        audit_packages(tmp_path.glob("*.conda"))
