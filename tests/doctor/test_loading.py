"""Environments in which a program does not start. The real loader confirms each fault, and each repair."""

import subprocess

import pytest

from support.published import build

pytestmark = pytest.mark.real

F, F_AND_G = "int f;", "int f, g;"


@pytest.fixture(scope="module")
def files(cc):
    """A program that reads `g` of libbase.so.2, with or without a symbol version, and what it may get."""

    def base(soname, source, versions=""):
        flags = [f"--version-script={cc.file(versions)}"] if versions else []
        return {f"lib/{soname}": cc.library(soname, source=source, flags=flags)}

    def app(library):
        source = cc.file("extern int g; int main(void) { return g; }", ".c")
        linked = cc.file(library["lib/libbase.so.2"], ".so")
        return {"bin/app": cc.run("gcc", source, linked, "-Wl,-rpath,$ORIGIN/../lib")}

    plain, versioned = base("libbase.so.2", F_AND_G), base("libbase.so.2", F_AND_G, "V1 { f; }; V2 { g; };")
    return {
        "missing-library": (app(plain), plain, base("libbase.so.1", F_AND_G)),
        "undefined-symbol": (app(plain), plain, base("libbase.so.2", F)),
        "symbol-version": (app(versioned), versioned, base("libbase.so.2", F, "V1 { f; };")),
    }


def starts(site):
    program = site.prefix / "bin/app"
    program.chmod(0o755)
    return subprocess.run([program], capture_output=True).returncode == 0


def install(site, app, base):
    site.create([build("app", "0", 0, "base", files=app), build("base", "0", files=base)], "app")


@pytest.mark.parametrize("rule", ["missing-library", "undefined-symbol", "symbol-version"])
def test_a_dependency_that_does_not_fit_is_replaced_by_a_version_that_does(site, files, rule):
    app, fitting, other = files[rule]
    bases = [build("base", "0", version=v, files=f) for v, f in (("1", other), ("2", fitting), ("3", other))]
    site.create([*bases, build("app", "0", 0, "base", files=app)], "app base=1")
    outcome = site.doctor()
    assert (starts(site), outcome.status, outcome.rules) == (False, 1, [rule])
    assert "base-2-0" in site.follow_advice(outcome)
    assert (starts(site), site.doctor().rules) == (True, [])


def test_a_removed_dependency_is_named_even_if_the_system_has_its_library(site, files, write, monkeypatch):
    app, base, _ = files["missing-library"]
    install(site, app, base)
    site.shell(f"micromamba remove -p {site.prefix} --force base")
    outcome = site.doctor()
    assert (starts(site), outcome.status) == (False, 1)
    assert outcome.json["findings"][0]["message"].endswith("Required, but not installed: base.")
    with monkeypatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", str(write(base) / "lib"))
        borrowing = site.doctor()
        assert (starts(site), borrowing.status, borrowing.rules) == (True, 0, ["missing-library"])
    site.follow_advice(outcome)
    assert starts(site)


def test_a_deleted_library_is_installed_again(site, files):
    app, base, _ = files["missing-library"]
    link = {"lib/libbase.so.2": ""}
    builds = [
        build("base", "0", files={"lib/libbase.so.2.1": base["lib/libbase.so.2"]}),
        build("link", "0", files=link),
    ]
    site.create([*builds, build("app", "0", 0, "base", "link", files=app)], "app")
    (site.prefix / "lib/libbase.so.2").unlink()
    (site.prefix / "lib/libbase.so.2").symlink_to("libbase.so.2.1")  # as another package links libgomp.so.1
    (site.prefix / "lib/libbase.so.2.1").unlink()
    outcome = site.doctor()
    assert (starts(site), outcome.rules) == (False, ["missing-library"])
    site.follow_advice(outcome)
    assert starts(site)


def test_a_build_that_could_not_be_read_is_not_offered_on_a_guess(site, files, monkeypatch):
    monkeypatch.setattr("forgeline.doctor.replacements.DOWNLOAD_BYTES", -1)
    app = files["missing-library"][0]
    site.create([build("app", "0", version=version, files=app) for version in "12"], "app")
    outcome = site.doctor()
    assert (outcome.rules, outcome.json["commands"]) == (["missing-library"], [])


def test_one_cause_is_one_finding_and_needs_no_channel(site, files):
    app, _, old = files["symbol-version"]
    tools = [build(name, "0", 0, "base", files={f"bin/{name}": app["bin/app"]}) for name in ("a", "b")]
    site.create([*tools, build("base", "0", files=old)], "a b")
    site.channel.rename(site.channel.with_name("gone"))
    errors = [finding for finding in site.doctor().json["findings"] if finding["severity"] == "error"]
    assert [error["message"] for error in errors] == ["base 1.0 lacks V2\nNeeded by a and b (a and b)."]


def test_an_optional_library_of_a_working_package_is_a_note(site, cc):
    files = {"lib/libnet.so": cc.library("libnet.so"), "lib/libnet_x.so": cc.library(needs=["libx.so.0"])}
    site.create([build("net", "0", files=files)], "net")
    outcome = site.doctor()
    assert (outcome.status, [finding["severity"] for finding in outcome.json["findings"]]) == (0, ["note"])


def test_a_layer_that_takes_symbols_from_its_user_is_no_fault(site, cc):
    layer = cc.library("libm_mpi.so", source="void MPI_Abort(void); void g(void) { MPI_Abort(); }")
    site.create([build("m", "0", files={"lib/libm_core.so": cc.library(), "lib/libm_mpi.so": layer})], "m")
    assert site.doctor().rules == []


def test_an_overwritten_library_names_both_packages(site, cc):
    one, two = ({"lib/libk.so": cc.library(source=source)} for source in (F, F_AND_G))
    site.create([build("one", "0", files=one), build("two", "0", files=two)], "one")
    site.shell(f"micromamba install -p {site.prefix} two")
    [finding] = site.doctor().json["findings"]
    assert finding["message"] == "two has overwritten binaries of one\nlib/libk.so"


def test_a_library_that_an_old_package_overwrote_is_installed_again(site, files):
    app, fitting, other = files["symbol-version"]
    builds = [build("base", "0", files=fitting), build("app", "0", 0, "base", files=app)]
    builds += [build("old", "0", version="1", files=other), build("old", "0", version="2", files={"a": ""})]
    site.create(builds, "app")
    site.shell(f"micromamba install -p {site.prefix} old=1")
    outcome = site.doctor()
    assert (starts(site), outcome.status) == (False, 1)
    assert {"old-2-0", "base-1.0-0"} <= site.follow_advice(outcome)
    assert (starts(site), site.doctor().rules) == (True, [])
