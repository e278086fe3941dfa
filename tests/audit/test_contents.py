"""clobbered-file, build-path and dangling-link."""

import hashlib
import json
import os
import random
import tarfile

import pytest

from forgeline.audit import audit
from forgeline.audit.prefix import Prefix
from forgeline.audit.providers import Provider
from forgeline.binary import Package, PackageFile
from forgeline.conda import indexer
from support.archives import add_links, member, rewrite
from support.channels import add_package

pytestmark = pytest.mark.real

BUILD = "/home/conda/feedstock_root/build_artifacts/k_1"
HOST = f"{BUILD}/_h_env_placehold_placehold_placehold"
SITE = "lib/python3.12/site-packages"


@pytest.fixture(scope="module")
def library(cc):
    return cc.library()


@pytest.fixture
def audited(library, tmp_path, home):
    """The messages of one rule for the package `k`, audited together with its dependency `base`."""

    def call(rule, files, *, links=None, base=None, base_links=None, placeholder=None, **index):
        channel = tmp_path / "channel"
        other = add_links(add_package(channel, "base", files=base, suffix=".tar.bz2"), base_links or {})
        index, files = {"depends": ["base"]} | index, files | {"lib/k/plug-in.so": library}
        package = add_links(add_package(channel, "k", files=files, suffix=".tar.bz2", **index), links or {})
        if placeholder:
            with tarfile.open(package) as archive:
                listed = json.load(archive.extractfile("info/paths.json"))
            listed["paths"][0]["prefix_placeholder"] = placeholder
            rewrite(package, member("info/paths.json", json.dumps(listed).encode()))
        indexer.index(channel)
        [result, _] = audit([package, other], channels=[str(channel)])
        return [f"{f.severity}: {f.message}" for f in result.findings if f.rule == rule]

    return call


def install(prefix, name, files, *, links=None, depends=()):
    paths = []
    for path, text in files.items():
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).write_text(text)
        paths.append({"_path": path, "sha256_in_prefix": hashlib.sha256(text.encode()).hexdigest()})
    for path, target in (links or {}).items():
        (prefix / path).symlink_to(target)
    record = {"name": name, "version": "1", "build": "0", "subdir": "linux-64", "depends": list(depends)}
    record |= {"files": [*files, *(links or {})], "paths_data": {"paths": paths}}
    (prefix / "conda-meta").mkdir(exist_ok=True)
    (prefix / f"conda-meta/{name}-1-0.json").write_text(json.dumps(record))


def in_environment(prefix, rule):
    return [
        (one.package.metadata.name, f.message)
        for one in audit([prefix])
        for f in one.findings
        if f.rule == rule
    ]


def test_only_other_content_at_a_dependencys_path_is_clobbering(audited):
    shared = {"include/same.h": "1", "share/info/dir": "a", f"{SITE}/space/__init__.py": ""}
    mine = shared | {"include/fmt.h": "10", "share/info/dir": "b", f"{SITE}/space/__init__.py": "# namespace"}
    assert audited("clobbered-file", mine, base=shared | {"include/fmt.h": "11"}) == [
        "warning: base 1.0 has other content at 1 path of this package: include/fmt.h"
    ]


def test_a_noarch_package_clobbers_where_it_will_be_installed(audited):
    base = {f"{SITE}/six/__init__.py": "1", f"{SITE}/six/moves.py": "1"}
    mine = {"site-packages/six/__init__.py": "2", "site-packages/six/moves.py": "1"}
    [message] = audited("clobbered-file", mine, base=base, subdir="noarch")
    assert message.endswith(": site-packages/six/__init__.py")


@pytest.mark.parametrize(
    ("a_needs", "b_needs", "blamed"), [("b", "", "a"), ("", "a", "b"), ("", "", "b"), ("b", "a", "b")]
)
def test_an_environment_reports_each_pair_once(tmp_path, a_needs, b_needs, blamed):
    install(tmp_path, "a", {"bin/tool": "a", "etc/same": "1"}, depends=a_needs)
    install(tmp_path, "b", {"bin/tool": "b", "etc/same": "1"}, depends=b_needs)
    [(name, message)] = in_environment(tmp_path, "clobbered-file")
    assert (name, message.rpartition(": ")[2]) == (blamed, "bin/tool")


@pytest.mark.parametrize(
    ("path", "text", "named"),
    [
        ("lib/pkgconfig/k.pc", f"Cflags: -I{BUILD}/work/include", f"{BUILD}/work/include"),
        ("lib/pkgconfig/k.pc", f"prefix={HOST}", "_h_env_placehold..."),
        ("lib/pkgconfig/k.pc", "Libs: -L/usr/local/cuda-12.8/lib64", "/usr/local/cuda-12.8/lib64"),
        ("lib/libk.la", "dependency_libs=' -L/home/ada/k/lib'", "/home/ada/k/lib"),
        (
            "lib/cmake/k/kTargets.cmake",
            'X "z;/opt/x/sysroot/usr/lib/libm.so"',
            "/opt/x/sysroot/usr/lib/libm.so",
        ),
        ("lib/cmake/k/k-targets-release.cmake", 'X "/usr/lib64/librt.so"', "/usr/lib64/librt.so"),
        ("lib/cmake/k/kConfig.cmake", 'set(K_DIRS "/o/bld/rattler-build_k/work/inc")', "/work/inc"),
        ("bin/k-config", "#!/bin/sh\n${CC:-/o/conda-bld/k_1/_build_env/bin/cc}", "_build_env/bin/cc"),
        ("share/k/run.pl", f"#!{BUILD}/_build_env/bin/perl\n", "_build_env/bin/perl"),
        ("lib/pkgconfig/k.pc", f"# from {BUILD}/work\nURL: https://example.org/home/ada/k", None),
        (
            "lib/pkgconfig/k.pc",
            f"Cflags: -fdebug-prefix-map={BUILD}/work=/usr/src -I${{prefix}}/home/a/b",
            None,
        ),
        ("lib/cmake/k/FindZ.cmake", "find_library(Z z /usr/local/cuda/lib64 /usr/lib/libz.so)", None),
        ("lib/cmake/k/kConfig.cmake", f"#[[\nset(X {BUILD}/work)\n]]", None),
        ("lib/kConfig.sh", f"\nK_SRC_DIR='{BUILD}/work'", None),
        ("share/k/run.py", f"#!/usr/bin/env python\nBUILT = '{BUILD}/work'", None),
        ("x/sysroot/usr/lib/libk.la", "libdir='/home/ada/k/lib'", None),
    ],
)
def test_paths_into_the_build_machine(audited, path, text, named):
    found = audited("build-path", {path: text})
    assert [message.startswith(f"warning: {path} ") and message.endswith(named) for message in found] == (
        [True] if named else []
    )


def test_the_prefix_is_no_build_path_where_the_installer_rewrites_it(audited, tmp_path):
    assert not audited(
        "build-path", {"lib/pkgconfig/k.pc": f"prefix={HOST}\nLibs: -L{HOST}/lib"}, placeholder=HOST
    )
    prefix = tmp_path / "conda-bld/env"
    install(prefix, "a", {"lib/a.pc": f"Libs: -L{prefix}/lib"})
    install(prefix, "b", {"lib/b.pc": f"Libs: -L{BUILD}/work"})
    assert [name for name, _ in in_environment(prefix, "build-path")] == ["b"]


@pytest.mark.parametrize(
    ("target", "dangles"),
    [
        ("libk.so.1", False),
        ("libbase.so.1", False),
        ("../lib64/libbase.so.1", False),
        ("../share", False),
        ("/dev/null", False),
        ("libk.so.2", True),
        ("../lib64/libk.so.2", True),
        ("libk.so", True),
        ("../../work/libk.so.1", True),
        (f"{BUILD}/work/libk.so.1", True),
    ],
)
def test_links_are_followed_through_dependencies_and_folders(audited, target, dangles):
    base = {"base": {"lib/libbase.so.1": "x", "share/base/x": "x"}, "base_links": {"lib64": "lib"}}
    found = audited("dangling-link", {"lib/libk.so.1": "x"}, links={"lib/libk.so": target}, **base)
    assert found == [f"warning: links lead nowhere: lib/libk.so -> {target}"] * dangles


def test_a_link_is_only_a_note_while_dependencies_are_unread(audited):
    [message] = audited("dangling-link", {}, links={"lib/libk.so": "libk.so.1"}, depends=["absent"])
    assert message.startswith("note: ")


def test_an_installed_link_may_lead_to_what_a_script_made(tmp_path):
    install(
        tmp_path,
        "a",
        {"lib/x": ""},
        links={"lib/made": "later", "lib/full": f"{tmp_path}/lib/x", "lib/no": "y"},
    )
    (tmp_path / "lib/later").mkdir()
    assert in_environment(tmp_path, "dangling-link") == [("a", "links lead nowhere: lib/no -> y")]


@pytest.mark.parametrize("seed", range(20))
def test_generated_links_resolve_as_in_the_kernel(tmp_path, seed):
    pick, names = random.Random(seed), ["a", "b", "f", "l0", "l1", "l2", ".."]
    root = tmp_path / "1/2/3/4/env"
    files = {path: PackageFile() for path in ("f", "a/f", "a/b/f", "b/f")}
    for folder in ("", "a/", "a/b/", "b/"):
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder / "f").touch()
        for name in names[3:6]:
            target = "/".join(pick.choices(names, k=pick.choice([1, 1, 2, 3])))
            (root / folder / name).symlink_to(target)
            files[folder + name] = PackageFile(link=target)
    tree = Prefix([Provider.of(Package(path="k", files=files))])
    for path in files:
        if (end := tree.follow(path)).kind != "outside":
            assert (end.kind == "found") == os.path.exists(root / path), path  # noqa: PTH110


def test_a_maze_of_links_takes_a_bounded_number_of_steps():
    files = {f"l{n}": PackageFile(link="./" * 2000 + f"l{n + 1}") for n in range(5000)}
    tree = Prefix([Provider.of(Package(path="k", files=files))])
    assert {tree.follow(path).kind for path in files} == {"loop", "unknown"}
