"""`audit --against`, and `loose-run-export` within one channel."""

import subprocess
import sys

import pytest

from forgeline import audit_packages
from forgeline.conda import indexer
from support.channels import add_package

pytestmark = pytest.mark.real

EXPORTS = {"weak": ["k >=1.0,<2.0a0"]}
HEADER = "/* gone(void) is internal */\nint kept(void);\nint public(void);\n"


@pytest.fixture
def compared(tmp_path, monkeypatch):
    """Each side lists keywords for `add_package`. Gives {"severity rule": message} of the comparison."""
    monkeypatch.setenv("FORGELINE_CACHE", str(tmp_path / "cache"))

    def call(old, new, *, only=None):
        for name, version, builds in (("old", "1.0", old), ("new", "1.1", new)):
            paths = [
                add_package(tmp_path / name, **{"name": "k", "version": version} | one) for one in builds
            ]
            indexer.index(tmp_path / name)
        audited, options = tmp_path / "new" if only is None else paths[only], {"channels": tmp_path / "old"}
        alone = audit_packages(audited, **options).findings
        found = audit_packages(audited, against=tmp_path / "old", **options).findings
        return {f"{f.severity} {f.rule}": f.message for f in found if f not in alone}

    return call


@pytest.fixture
def library(cc):
    def call(*functions, soname="libk.so.1", source="", run_exports=EXPORTS, **options):
        source += "".join(f"int {name}(void) {{ return 0; }}\n" for name in functions)
        files = {f"lib/{soname}": cc.library(soname, source=source, **options), "include/k.h": HEADER}
        return {"files": files, "run_exports": run_exports}

    return call


def test_a_new_soname_is_an_error_only_within_the_exported_range(compared, library):
    found = compared([library()], [library(soname="libk.so.2")])
    assert "libk.so.1 to libk.so.2" in found.pop("error loose-run-export")
    assert found == {}
    assert (
        compared([library(run_exports={"weak": ["k >=1.0,<1.1.0a0"]})], [library(soname="libk.so.2")]) == {}
    )


@pytest.mark.parametrize(("dropped", "severity"), [("public", "error"), ("gone", "warning")])
def test_a_vanished_symbol_is_certain_only_if_a_header_declared_it(dropped, severity, compared, library):
    found = compared([library("kept", dropped)], [library("kept", "added")])
    assert f"drops 1 symbol from libk.so.1: {dropped}" in found[f"{severity} loose-run-export"]


def test_weak_symbols_may_vanish(compared, library):
    assert (
        compared([library(source="__attribute__((weak)) int public(void) { return 0; }")], [library()]) == {}
    )


def test_a_library_may_move_to_a_dependency_and_another_package_may_export_the_range(compared, library):
    old = [library("public", run_exports=None), {"name": "k-devel", "run_exports": EXPORTS}]
    assert "error loose-run-export" in compared(old, [library(), {"name": "k-devel"}])
    moved = [{"depends": ["libk"]}, {"name": "k-devel"}, library("public") | {"name": "libk"}]
    assert list(compared(old, moved)) == ["note unchecked-release"]  # libk is new


VERSIONS = {
    "none": ("int public(void) { return 0; }", ""),
    "v1": ("int public(void) { return 0; }", "V1 { global: public; local: *; };"),
    "v2": ("int public(void) { return 0; }", "V1 { local: *; }; V2 { global: public; } V1;"),
    "both": (
        "int a(void) { return 0; } int b(void) { return 0; }"
        '__asm__(".symver a,public@V1\\n.symver b,public@@V2");',
        "V1 { global: public; local: *; }; V2 { global: public; } V1;",
    ),
}


@pytest.mark.parametrize(
    ("old", "new"),
    [("none", "v1"), ("none", "v2"), ("v1", "v2"), ("v1", "both"), ("v2", "v1"), ("v2", "both")],
)
def test_symbol_versions_are_judged_as_the_loader_does(old, new, compared, library, cc, tmp_path):
    def built(name):
        source, script = VERSIONS[name]
        return library(source=source, flags=[f"--version-script={cc.file(script)}"] if script else [])

    before, after = built(old), built(new)
    source = "int public(void); int use(void) { return public(); }"
    (tmp_path / "user.so").write_bytes(
        cc.library("user.so", source=source, needs=[before["files"]["lib/libk.so.1"]])
    )
    (tmp_path / "libk.so.1").write_bytes(after["files"]["lib/libk.so.1"])
    load = [sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(tmp_path / 'user.so')!r}).use()"]
    fails = subprocess.run(load, capture_output=True).returncode != 0
    assert ("error loose-run-export" in compared([before], [after])) == fails


def test_it_also_fires_between_the_releases_of_one_channel(library, tmp_path):
    for version, soname in (("1.2", "libk.so.1"), ("1.10", "libk.so.2"), ("2.0", "libk.so.3")):
        add_package(tmp_path / "all", "k", version, **library(soname=soname))
    findings = audit_packages(tmp_path / "all", offline=True).findings
    assert [f.file.rpartition("/")[2] for f in findings if f.rule == "loose-run-export"] == ["k-1.10-0.conda"]


def cuda(cc, version, *code, **more):
    files = {"lib/libk.so": cc.gpu_library(*code)}
    return {
        "build": f"cuda{version.replace('.', '')}_0",
        "depends": [f"cuda-version {version}.*"],
        "files": files,
    } | more


def test_gpus_are_lost_only_if_no_new_build_serves_them(compared, cc):
    old = [cuda(cc, "12.8", "sm_70", "sm_90")]
    assert compared(old, [cuda(cc, "12.8", "sm_70"), cuda(cc, "13.0", "sm_90")]) == {}
    assert "V100" in compared(old, [cuda(cc, "12.8", "sm_90")])["warning gpu-support-lost"]


def test_a_dropped_variant_counts_for_a_channel_but_not_for_one_package(compared, cc):
    old, new = [cuda(cc, "12.8", "sm_70"), cuda(cc, "13.0", "sm_90")], [cuda(cc, "13.0", "sm_90")]
    assert compared(old, new, only=0) == {}
    found = compared(old, new)
    assert sorted(found) == ["warning driver-raised", "warning gpu-support-lost"]
    assert "CUDA 13.0, and k 1.0 cuda128_0 needed one for 12.0" in found["warning driver-raised"]


def test_a_higher_glibc_and_a_jump_in_size(compared):
    found = compared([{}], [{"depends": ["__glibc >=2.28"], "files": {"share/debug": b"x" * 2_000_000}}])
    assert "needs glibc 2.28, and k 1.0 0 needed 2.17" in found["warning glibc-raised"]
    assert "share/debug adds the most: 2 MB" in found["warning size-jump"]


def test_a_rebuild_is_compared_with_its_own_flavor_and_a_later_release_is_not(compared):
    old = [{"version": "1.1", "build": "cpu_h0123abc_0"}, {"version": "3.0"}]
    rebuild = {"build": "cpu_h4567def_1", "build_number": 1, "depends": ["__glibc >=2.28"]}
    assert "k 1.1 cpu_h0123abc_0" in compared(old, [rebuild])["warning glibc-raised"]
    assert list(compared(old, [{"build": "mkl_100", "build_number": 100}], only=0)) == [
        "note unchecked-release"
    ]
