"""Symbols, symbol versions and lowest pins, and where the dependencies' binaries are read from."""

import json
from pathlib import Path

import pytest

from forgeline.audit import audit
from forgeline.binary import read_environment, unpacked
from forgeline.conda import indexer, installer
from forgeline.conda.solver import Solver
from forgeline.model.solutions import SolveRequest
from support.channels import add_package
from support.mirror import serving

pytestmark = pytest.mark.real

MODULE = "lib/python3.12/site-packages/k/_k.so"
OLD, NEW = "int old(void) { return 1; }", "int old(void) { return 1; } int new(void) { return 2; }"


def calling(*names):
    return "".join(f"int {name}(void); int call_{name}(void) {{ return {name}(); }}\n" for name in names)


def versioned(cc, source, script, soname="libdep.so.1"):
    return cc.library(soname, source=source, flags=[f"--version-script={cc.file(script)}"])


def module(cc, *names, needs=()):
    return cc.library(source="int PyInit__k(void) { return 0; }\n" + calling(*names), needs=needs, rpath=None)


@pytest.fixture
def publish(tmp_path, home):
    """Add a package to a channel of this test's own."""

    def call(name, version="1", files=None, **index):
        path = add_package(tmp_path / "site/deps", name, version, files=files, **index)
        indexer.index(tmp_path / "site/deps")
        return path

    return call


@pytest.fixture
def found(tmp_path, pack):
    """Audit a package of these files, and give {"severity rule": "message and fix"}."""

    def call(files, depends=("dep",), channel=None, **options):
        channels = [channel or str(tmp_path / "site/deps")]
        [audited] = audit([pack(files, depends=list(depends))], channels=channels, **options)
        return {f"{f.severity} {f.rule}": f"{f.message}\n{f.fix}" for f in audited.findings}

    return call


@pytest.fixture
def python(cc, publish):
    flags = ["--export-dynamic", "--disable-new-dtags"]
    publish("python", "3.12", {"bin/python": cc.program(source="void PyErr_Clear(void) {}", flags=flags)})


def install(tmp_path, *specs):
    with Solver() as solver:
        [solution] = solver.solve([SolveRequest(specs=specs, channels=(str(tmp_path / "site/deps"),))])
    installer.install(solution.records, tmp_path / "env", label="env")
    return tmp_path / "env"


def test_a_symbol_that_the_dependency_has_dropped(cc, publish, found):
    publish("dep", "2", {"lib/libdep.so.1": cc.library("libdep.so.1", source=OLD)})
    built_with = {"source": calling("old", "new"), "needs": [cc.library("libdep.so.1", source=NEW)]}
    said = found({"bin/k": cc.program(**built_with, flags=["-znow"])})["error undefined-symbol"]
    assert said.startswith("no library that is loaded defines new\nNeeded by bin/k. It is linked with dep 2.")
    # These fail only if the function is called, or if the program does not define it.
    assert list(found({"bin/k": cc.program(**built_with, flags=["-zlazy"])})) == ["warning undefined-symbol"]
    assert list(found({"lib/libk.so": cc.library(**built_with)})) == ["warning undefined-symbol"]


def test_weak_symbols_and_those_of_glibc_and_the_driver_are_no_fault(cc, found):
    source = "__attribute__((weak)) int absent(void);\n" + calling("absent", "getpid", "cuInit")
    assert found({"lib/libk.so": cc.library(source=source, needs=["libcuda.so.1"])}, []) == {}


@pytest.mark.usefixtures("python")
def test_a_python_module_takes_symbols_and_a_run_path_from_the_interpreter(cc, publish, found):
    publish("dep", "1", {"lib/libdep.so.1": (dep := cc.library("libdep.so.1", source=OLD))})
    assert found({MODULE: module(cc, "PyErr_Clear", "old", needs=[dep])}, ["python", "dep"]) == {}
    said = found({MODULE: module(cc, "PyErr_Clear", "PyToo_New")}, ["python"])["error undefined-symbol"]
    assert "defines PyToo_New\n" in said


def test_a_plug_in_takes_symbols_from_its_host(cc, found):
    def host(source):
        libdl = cc.library("libdl.so.2", source="void dlopen(void) {}")
        return cc.program(source=source + calling("dlopen"), needs=[libdl], flags=["--export-dynamic"])

    plug_in = {"lib/k/plug.so": cc.library(source=calling("new"))}
    assert found(plug_in | {"bin/k": host(NEW)}, []) == {}
    assert list(found(plug_in | {"bin/k": host(OLD)}, [])) == ["warning undefined-symbol"]
    said = found(plug_in | {"bin/k-config": cc.program()}, [])
    assert list(said) == ["note unchecked-libraries"]
    assert "lib/k/plug.so would take from a host program" in said["note unchecked-libraries"]


def test_the_layers_of_one_package_take_symbols_from_each_other(cc, publish, found):
    core, layer = cc.library("libcore.so", source=OLD), cc.library(source=calling("old"))
    assert found({"lib/libk.so": layer, "lib/libcore.so": core}, []) == {}
    publish("dep", "1", {"lib/libcore.so": core})
    assert "Link lib/libcore.so, of dep" in found({"lib/libk.so": layer})["warning undefined-symbol"]


def test_a_symbol_version_that_the_dependency_lacks(cc, publish, found):
    publish("dep", "1", {"lib/libdep.so.1": versioned(cc, OLD, "V1 {old;};")})
    newer = versioned(cc, NEW, "V1 {old;}; V2 {new;};")
    said = found({"lib/libk.so": cc.library(source=calling("old", "new"), needs=[newer])})
    assert list(said) == ["error symbol-version"]
    assert said["error symbol-version"].startswith(
        "lib/libdep.so.1 of dep 1 lacks V2\nNeeded by lib/libk.so."
    )


def test_a_version_that_two_libraries_share_blames_neither_for_the_others_absence(cc, publish, found):
    dep = versioned(cc, OLD, "Qt_6 {old;};")
    other = versioned(cc, "void new(void) {}", "Qt_6 {new;};", "libother.so")
    publish("dep", "1", {"lib/libdep.so.1": dep})
    user = cc.library(source=calling("old", "new"), needs=[dep, other])
    assert list(found({"lib/libk.so": user})) == ["error missing-library"]


@pytest.mark.parametrize(
    ("make_old", "make_new", "missing"),
    [
        (
            lambda cc: cc.library("libdep.so.1", source=OLD),
            lambda cc: cc.library("libdep.so.1", source=NEW),
            "new",
        ),
        (
            lambda cc: versioned(cc, OLD, "V1 {old;};"),
            lambda cc: versioned(cc, NEW, "V1 {old;}; V2 {new;};"),
            "V2",
        ),
    ],
)
def test_a_pin_that_admits_a_version_without_the_symbol(cc, publish, found, make_old, make_new, missing):
    publish("dep", "1", {"lib/libdep.so.1": make_old(cc)})
    publish("dep", "2", {"lib/libdep.so.1": make_new(cc)})
    publish("umbrella", depends=["dep"])
    files = {"lib/libk.so": cc.library(source=calling("new"), needs=[make_new(cc)])}
    for depends in (["dep >=1"], ["umbrella"]):
        said = found(files, depends)
        assert list(said) == ["warning pin-too-low"]
        assert f"admit dep 1, which lacks {missing}\n" in said["warning pin-too-low"]
    assert found(files, ["dep >=2"]) == {}


def test_a_pin_that_admits_another_soname(cc, pack, findings):
    package = pack({"lib/libk.so": cc.library(needs=["libmoving.so.2"])}, depends=["libmoving"])
    assert "admit libmoving 1, which lacks libmoving.so.2" in findings(package)["warning pin-too-low"]


def test_only_deep_downloads_a_dependency_and_only_once(cc, publish, found, tmp_path):
    publish("dep", "1", {"lib/libdep.so.1": cc.library("libdep.so.1", source=OLD)})
    files = {"lib/libk.so": cc.library(source=calling("new"), needs=["libdep.so.1"])}
    with serving(tmp_path / "site") as mirror:
        channel = f"{mirror.url}/deps"
        shallow = found(files, channel=channel)
        assert list(shallow) == ["note unchecked-libraries"]
        assert "not checked: the symbols of dep\n" in shallow["note unchecked-libraries"]
        deep = found(files, channel=channel, deep=True)
        assert list(deep) == ["warning undefined-symbol"]
        downloaded = mirror.package_bytes
        assert (found(files, channel=channel), mirror.package_bytes) == (deep, downloaded)


@pytest.mark.parametrize("folder", ["pkgs", "pkgs/http/127.0.0.1/deps/linux-64"])
def test_a_dependency_is_read_from_mambas_package_cache(cc, publish, found, tmp_path, monkeypatch, folder):
    library = cc.library("libdep.so.1", source=OLD)
    package = publish("dep", "1", {"lib/libdep.so.1": library})
    record = json.loads(package.with_name("repodata.json").read_text())["packages.conda"][package.name]
    paths = [{"_path": "lib/libdep.so.1", "path_type": "hardlink", "size_in_bytes": len(library)}]
    entry = {
        "info/repodata_record.json": record,
        "info/index.json": record,
        "info/paths.json": {"paths": paths},
    }
    for name, content in (*entry.items(), ("lib/libdep.so.1", library)):
        (path := tmp_path / "mamba" / folder / package.stem / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if content is library else json.dumps(content).encode())
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "mamba"))
    files = {"lib/libk.so": cc.library(source=calling("new"), needs=["libdep.so.1"])}
    with serving(tmp_path / "site") as mirror:
        assert list(found(files, channel=f"{mirror.url}/deps")) == ["warning undefined-symbol"]


def test_a_binary_is_parsed_once_until_its_content_changes(cc, publish, tmp_path, monkeypatch):
    publish("dep", "1", {"lib/libdep.so.1": cc.library("libdep.so.1", source=OLD)})
    prefix, parsed, parse = install(tmp_path, "dep"), [], unpacked.read_binary
    monkeypatch.setattr(unpacked, "read_binary", lambda *args: parsed.append(args[0]) or parse(*args))
    assert (read_environment(prefix) == read_environment(prefix), len(parsed)) == (True, 1)
    [entry] = (tmp_path / "cache/binaries").glob("*/*")
    entry.write_bytes(entry.read_bytes()[:50])
    assert ("old" in read_environment(prefix)[0].binaries[0].linkage.symbols.defined, len(parsed)) == (
        True,
        2,
    )
    (prefix / "lib/libdep.so.1").write_bytes(cc.library("libdep.so.1", source=NEW))
    assert "new" in read_environment(prefix)[0].binaries[0].linkage.symbols.defined


@pytest.mark.usefixtures("python")
def test_an_installed_packages_optional_modules_are_warnings(cc, publish, tmp_path):
    extra = {MODULE.replace("/k/", "/k/extra/"): module(cc, needs=["libextra.so"])}
    publish("whole", files=extra, depends=["python"])
    publish("part", files=extra | {MODULE: module(cc)}, depends=["python"])
    for name, severity in (("whole", "error"), ("part", "warning")):
        findings = [finding for one in audit([install(tmp_path, name)]) for finding in one.findings]
        assert [(finding.severity, finding.rule) for finding in findings] == [(severity, "missing-library")]


def test_audit_takes_published_builds_by_name(cc, publish, forgeline, tmp_path):
    for version, build in (("1", "a"), ("2", "a"), ("2", "b")):
        publish("dep", version, build=build)

    def audited(spec):
        outcome = forgeline("audit", spec, "-c", tmp_path / "site/deps", "--format", "json")
        return sorted(f"{package['version']} {package['build']}" for package in outcome.json["packages"])

    assert [audited(spec) for spec in ("dep", "dep=1", "dep >=1 a")] == [
        ["2 a", "2 b"],
        ["1 a"],
        ["1 a", "2 a"],
    ]
    outcome = forgeline("audit", "depp", "-c", tmp_path / "site/deps")
    assert (outcome.status, "Did you mean dep?" in outcome.err) == (2, True)


def test_an_installed_package_may_lack_what_its_cached_recipe_allows(cc, publish, tmp_path):
    publish("k", files={"lib/libk.so": cc.library(needs=["libextra.so"])})
    [record] = install(tmp_path, "k").glob("conda-meta/k-*.json")
    assert [finding.severity for finding in audit([tmp_path / "env"])[0].findings] == ["error"]
    recipe = Path(json.loads(record.read_text())["extracted_package_dir"], "info/recipe/meta.yaml")
    recipe.parent.mkdir()
    recipe.write_text("build: {missing_dso_whitelist: ['*/libextra.so']}")
    assert [finding.severity for finding in audit([tmp_path / "env"])[0].findings] == ["note"]
