"""The rules about linking, each on a package that is compiled and packed here."""

import json

import pytest

from forgeline.audit import audit
from forgeline.conda import indexer
from support.archives import add_links, member, rewrite
from support.channels import add_package

pytestmark = pytest.mark.real


def test_a_sound_package_is_clean(cc, pack, findings):
    files = {
        "bin/k": cc.program(needs=["libk.so.1", "libc.so.6"]),
        "lib/libk.so.1.0": cc.library("libk.so.1", needs=["libz.so.1", "libcuda.so.1"]),
    }
    package = add_links(pack(files, depends=["zlib"], suffix=".tar.bz2"), {"lib/libk.so.1": "libk.so.1.0"})
    assert findings(package) == {}


def test_plug_in_whose_sibling_is_left_out(cc, pack, findings):
    found = findings(pack({"lib/k/libk-cuda.so": cc.library(needs=["libk-base.so"])}))
    assert list(found) == ["error missing-library"]
    assert "libk-base.so is in neither" in found["error missing-library"]
    assert "Needed by lib/k/libk-cuda.so" in found["error missing-library"]


def test_a_link_to_nothing_provides_nothing(cc, pack, findings):
    package = pack({"bin/k": cc.program(needs=["libk.so.1"])}, suffix=".tar.bz2")
    add_links(package, {"lib/libk.so.1": "libk.so.1.0"})
    assert "libk.so.1.0 is in neither" in findings(package)["error missing-library"]


def test_an_unpinned_dependency_that_has_moved_on(cc, pack, findings):
    files = {"lib/libk.so": cc.library(needs=["libmoving.so.1"])}
    assert "Pin libmoving" in findings(pack(files, depends=["libmoving"]))["error missing-library"]
    assert findings(pack(files, depends=["libmoving <2"])) == {}


def test_the_channels_correction_of_a_dependency_counts(cc, pack, findings):
    package = pack({"lib/libk.so": cc.library(needs=["libmoving.so.1"])}, depends=["libmoving"])
    indexer.index(package.parent.parent)
    repodata = package.with_name("repodata.json")
    repodata.write_text(repodata.read_text().replace('"libmoving"', '"libmoving <2"'))
    assert findings(package) == {}


def test_what_may_be_missing_on_purpose_is_no_error(cc, pack, findings):
    library = cc.library(needs=["libz.so.1"])
    assert list(findings(pack({"lib/libk.so": library}, constrains=["zlib"]))) == ["note missing-library"]
    assert list(findings(pack({"share/tests/libk.so": library}))) == ["warning missing-library"]
    assert findings(pack({"x86_64-conda-linux-gnu/sysroot/lib/libk.so": library})) == {}
    assert not any(
        "missing" in key for key in findings(pack({"lib/libk.so": library}, subdir="linux-aarch64"))
    )
    recipe = member("info/recipe/meta.yaml", b"build:\n  missing_dso_whitelist:\n    - '*/libz.so*'\n")
    allowed = rewrite(pack({"lib/libk.so": library}, suffix=".tar.bz2"), recipe)
    assert list(findings(allowed)) == ["note missing-library"]


def test_dependencies_that_cannot_be_solved_leave_it_unchecked(cc, pack, findings):
    found = findings(pack({"lib/libk.so": cc.library(needs=["libx.so"])}, depends=["libx"]))
    assert list(found) == ["note unchecked-libraries"]
    assert "not checked: libx.so" in found["note unchecked-libraries"]


def test_packages_audited_together_serve_each_other(cc, pack, channel):
    library = pack({"lib/libk.so": cc.library(needs=["libz.so.1"])}, "libk", depends=["libzlib"])
    program = pack({"bin/k": cc.program(needs=["libk.so", "libz.so.1"])}, depends=["libk"])
    assert [audited.findings for audited in audit([library, program], channels=[str(channel)])] == [(), ()]


def test_unused_dependency(cc, pack, findings):
    found = findings(pack({"lib/libk.so": cc.library()}, depends=["libzlib", "libgomp", "libblas * *mkl"]))
    assert list(found) == ["warning unused-dependency"]
    assert found["warning unused-dependency"].startswith("depends on libzlib, but")


def test_a_library_opened_by_name_is_used(cc, pack, findings):
    in_c = {"lib/libk.so": cc.library(source='const char *name = "libz.so.%d";')}
    in_python = {"lib/libk.so": cc.library(), "k.py": 'ctypes.CDLL("libz.so.1")'}
    assert findings(pack(in_c, depends=["libzlib"])) == findings(pack(in_python, depends=["libzlib"])) == {}


@pytest.mark.parametrize(
    ("rpath", "said"),
    [
        ("/opt/build/lib", "fixed folder"),
        ("lib", "working directory"),
        ("$ORIGIN:", "empty entry"),
        ("${ORIGIN}/../../lib", "leads out of the environment"),
    ],
)
def test_stray_run_paths(cc, pack, findings, rpath, said):
    assert said in findings(pack({"lib/libk.so": cc.library(rpath=rpath)}))["warning bad-rpath"]


def test_a_run_path_that_the_installer_rewrites_is_fine(cc, pack, findings):
    files = {
        "bin/k": cc.program(needs=["libk.so"], rpath="/opt/placeholder/lib"),
        "lib/libk.so": cc.library(),
    }
    paths = [{"_path": path, "prefix_placeholder": "/opt/placeholder"} for path in files]
    listed = member("info/paths.json", json.dumps({"paths": paths}).encode())
    assert findings(rewrite(pack(files, suffix=".tar.bz2"), listed)) == {}


def test_a_run_path_that_misses_the_library(cc, pack, findings):
    files = {"bin/k": cc.program(needs=["libk.so"], rpath=None), "lib/libk.so": cc.library()}
    assert "Add $ORIGIN/../lib to the run path of bin/k" in findings(pack(files))["error bad-rpath"]
    plug_in = {"lib/k/libk.so": cc.library(needs=["libz.so.1"])}
    assert "Add $ORIGIN/.. to" in findings(pack(plug_in, depends=["libzlib"]))["warning bad-rpath"]


def test_origin_is_where_a_library_is_opened(cc, pack, findings):
    files = {"targets/lib/libk.so": cc.library(needs=["libz.so.1"])}
    package = pack(files, depends=["libzlib"], suffix=".tar.bz2")
    assert findings(add_links(package, {"lib/libk.so": "../targets/lib/libk.so"})) == {}


def test_glibc_floor(cc, pack, findings):
    source = cc.file("int thrd_yield(void); int f(void) { return thrd_yield(); }", ".c")
    files = {"lib/libk.so": cc.run("gcc", "-shared", "-fPIC", "-pthread", source)}
    said = findings(pack(files, depends=["__glibc >=2.17,<3.0.a0"]))["error glibc-floor"]
    assert "glibc 2.28 is needed, but the package declares 2.17" in said
    assert findings(pack(files, depends=['__glibc[version=">=2.17"]']))["error glibc-floor"] == said
    assert "declares none" in findings(pack(files))["warning glibc-floor"]
    assert not any("glibc" in key for key in findings(pack(files, depends=["__glibc >=2.28"])))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("lib/libcuda.so.1", ["error ships-driver-library"]),
        ("lib/k/libnvidia-ml.so.1", ["warning ships-driver-library"]),
        ("lib/stubs/libcuda.so", []),
    ],
)
def test_driver_libraries(cc, pack, findings, path, expected):
    assert list(findings(pack({path: cc.library("libcuda.so.1")}))) == expected


def test_two_openmp_runtimes_unless_they_are_one_file(cc, pack, findings):
    files = {
        "lib/liba.so": cc.library(needs=["libgomp.so.1"]),
        "lib/libb.so": cc.library(needs=["libiomp5.so"]),
    }
    found = findings(pack(files, depends=["_openmp_mutex * gnu", "llvm-openmp"]))
    assert list(found) == ["warning two-openmp-runtimes"]
    assert "lib/liba.so: libgomp.so.1, from libgomp" in found["warning two-openmp-runtimes"]
    assert findings(pack(files, depends=["_openmp_mutex * llvm", "llvm-openmp"])) == {}


def test_a_vendored_openmp_runtime_in_the_same_process(cc, pack, findings):
    files = {
        "lib/liba.so": cc.library(needs=["libomp.so", "libb.so"]),
        "lib/libb.so": cc.library(needs=["libiomp5.so"]),
        "lib/libiomp5.so": cc.library("libiomp5.so"),
    }
    assert (
        "Both are loaded by lib/liba.so"
        in findings(pack(files, depends=["llvm-openmp"]))["error two-openmp-runtimes"]
    )


def test_openmp_runtimes_of_a_package_and_its_dependency(cc, tmp_path, channel):
    library = {"lib/libk.so": cc.library(needs=["libomp.so"])}
    program = {"bin/k": cc.program(needs=["libk.so", "libgomp.so.1"])}
    add_package(tmp_path, "libk", files=library | {"lib/libomp.so": cc.library("libomp.so")})
    add_package(tmp_path, "k", files=program, depends=["libk", "_openmp_mutex * gnu"])
    [finding] = [f for audited in audit([tmp_path], channels=[str(channel)]) for f in audited.findings]
    assert (finding.rule, "installed with libk" in finding.message) == ("two-openmp-runtimes", True)


@pytest.mark.parametrize(
    ("build", "soname", "depends", "expected"),
    [
        ("cpu_mkl_h1234567_0", "libopenblas.so.0", "libopenblas", ["error wrong-blas"]),
        ("openblas_0", "libmkl_rt.so.2", "mkl", ["error wrong-blas"]),
        ("mkl_0", "libblas.so.3", "libblas * *openblas", ["error wrong-blas"]),
        ("mkl_0", "libblas.so.3", "libblas", ["warning wrong-blas"]),
        ("mkl_0", "libblas.so.3", "libblas * *mkl", []),
        ("nomkl_0", "libopenblas.so.0", "libopenblas", []),
    ],
)
def test_wrong_blas(cc, pack, findings, build, soname, depends, expected):
    package = pack({"lib/libk.so": cc.library(needs=[soname])}, build=build, depends=[depends])
    assert list(findings(package)) == expected


def test_corrupt_package(cc, pack, findings):
    library = cc.library()

    def tampered(*members, **options):
        return findings(rewrite(pack({"lib/libk.so": library}, suffix=".tar.bz2"), *members, **options))

    assert "are missing: lib/libk.so" in tampered(drop=["lib/libk.so"])["error corrupt-package"]
    changed = member("lib/libk.so", library.replace(b"unused", b"UNUSED"))
    assert "SHA-256 that the package lists: lib/libk.so" in tampered(changed)["error corrupt-package"]
    assert list(tampered(member("stowaway"))) == ["warning corrupt-package"]
    assert "lib/libk.so is damaged" in findings(pack({"lib/libk.so": library[:999]}))["error corrupt-package"]
    assert list(findings(pack({"share/sample.so": library[:999]}))) == ["warning corrupt-package"]


@pytest.mark.parametrize("spec", ["x >=>1 [", "x\udcff", "::"])
def test_nonsense_in_the_metadata_of_a_package_or_its_sibling(cc, pack, channel, spec):
    files = {"lib/libk.so": cc.library(needs=["libz.so.1"])}
    sibling = pack(files, "libk", version="1!!", depends=[spec], constrains=[spec])
    results = audit([sibling, pack(files, depends=["libzlib"])], channels=[str(channel)])
    assert {finding.rule for finding in results[0].findings} & {"unchecked-libraries", "corrupt-package"}
    assert results[1].findings == ()


@pytest.mark.parametrize(
    ("tag", "expected"), [("--disable-new-dtags", []), ("--enable-new-dtags", ["error bad-rpath"])]
)
def test_a_library_inherits_an_rpath_but_not_a_runpath(cc, pack, findings, tag, expected):
    files = {
        "bin/k": cc.program(needs=["liba.so"], rpath="$ORIGIN/../lib/k", flags=[tag]),
        "lib/k/liba.so": cc.library("liba.so", needs=["libb.so"], rpath=None),
        "lib/k/libb.so": cc.library("libb.so"),
    }
    assert list(findings(pack(files))) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../build/libk.so", ["error missing-library"]),
        ("/opt/build/libk.so", ["error missing-library"]),
        ("/usr/lib/libk.so", ["warning missing-library"]),
        ("$ORIGIN/../lib/libk.so", []),
    ],
)
def test_a_library_that_is_needed_by_its_path(cc, pack, findings, name, expected):
    assert list(findings(pack({"bin/k": cc.program(needs=[name]), "lib/libk.so": cc.library()}))) == expected


@pytest.mark.parametrize(("soname", "owner"), [("libGL.so.1", "libgl"), ("libcrypt.so.1", "libxcrypt")])
def test_conda_forge_packages_what_the_system_used_to_provide(cc, pack, findings, soname, owner):
    found = findings(pack({"lib/libk.so": cc.library(needs=[soname])}))
    assert f"Add {owner} to the host" in found["warning missing-library"]


def test_a_cuda_library_that_is_opened_by_name(cc, pack, findings):
    files = {"lib/libk.so": cc.library(source='const char *name = "libcublas.so.12";')}
    found = findings(pack(files, build="cuda128_0", depends=["cuda-version 12.8"]))
    assert "libcublas.so.12 may be opened at run time" in found["warning missing-library"]
    assert findings(pack(files, build="cuda128_0", depends=["cuda-version 12.8", "libcublas"])) == {}


def test_many_missing_libraries_make_one_finding(cc, pack, channel):
    for count, expected in ((3, 3), (6, 1)):
        files = {f"lib/libk{n}.so": cc.library(needs=[f"libabsent{n}.so"]) for n in range(count)}
        [audited] = audit([pack(files)], channels=[str(channel)])
        assert len(audited.findings) == expected
        assert all(f"libabsent{n}.so" in str(audited.findings) for n in range(count))


def test_a_path_that_the_installer_rewrites_may_lead_into_a_dependency(cc, pack, findings):
    def found(depends):
        package = pack(
            {"bin/k": cc.program(needs=["/opt/h/lib/libz.so.1"])}, depends=depends, suffix=".tar.bz2"
        )
        paths = json.dumps({"paths": [{"_path": "bin/k", "prefix_placeholder": "/opt/h"}]})
        return list(findings(rewrite(package, member("info/paths.json", paths.encode()))))

    assert [found(["libzlib"]), found(["libzlib", "unsolvable"]), found([])] == [
        [],
        ["note unchecked-libraries"],
        ["error missing-library"],
    ]
