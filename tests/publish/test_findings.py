"""What stops a release, and what does not. The target is a folder."""

import json

import pytest

import forgeline as api
from forgeline.findings import Finding
from support.binaries import cc as cc
from support.channels import add_package
from support.published import build
from support.releases import variants

pytestmark = pytest.mark.real

WITH_CUDA_12 = {
    "v100-cuda12.4",
    "v100-cuda13.0",
    "t4-cuda12.2",
    "a100-cuda12.8",
    "h100-cuda13.0",
    "rtx50-cuda13.1",
}


@pytest.fixture
def target(tmp_path, release, publish_to):
    """Has core 1.0, for the CPU and for CUDA 12.8."""
    assert publish_to(tmp_path / "site", release(*variants("1.0", "cpu", "cuda128"))).status == 0
    return tmp_path / "site"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def found(outcome, rule="release-regression"):
    return [finding for finding in outcome.json["findings"] if finding["rule"] == rule]


def machines(outcome, severity="error"):
    return {name for f in found(outcome) if f["severity"] == severity for name in f["variants"]}


def test_a_dry_run_shows_the_plan_and_creates_nothing(tmp_path, release, publish_to):
    outcome = publish_to(tmp_path / "new", release(*variants("1.0", "cpu", "cuda128")), "--dry-run")
    assert (outcome.status, outcome.json["published"], (tmp_path / "new").exists()) == (0, False, False)
    assert [(p["file"], p["status"]) for p in outcome.json["packages"]] == [
        ("linux-64/core-1.0-cuda128.conda", "pending"),
        ("linux-64/core-1.0-cpu.conda", "pending"),
    ]
    after = {one["machine"] for one in outcome.json["machines"] if one["after"] == "core-1.0-cuda128.conda"}
    assert after == WITH_CUDA_12


def test_a_cpu_only_release_is_stopped_until_it_is_ignored(target, release, publish_to, write):
    before, cpu_only = contents(target), release(*variants("2.0", "cpu"))
    outcome = publish_to(target, cpu_only)
    assert (outcome.status, machines(outcome), contents(target)) == (1, WITH_CUDA_12, before)
    assert "gpu-support-lost" in outcome.rules
    shown = publish_to(target, cpu_only, format="text").out
    assert all(text in shown for text in ("1.0 cuda128 (GPU build)", "2.0 cpu (CPU)", "Nothing was uploaded"))

    ignore = 'version = 1\n[[ignore]]\nrule = "release-regression"\nreason = "We gave GPUs up."\n'
    write({"forgeline.toml": ignore + 'variants = ["v100*"]'})
    assert machines(publish_to(target, cpu_only)) == {name for name in WITH_CUDA_12 if "v100" not in name}
    write({"forgeline.toml": ignore})
    assert publish_to(target, cpu_only).json["published"]


def test_the_entry_that_a_regression_offers_accepts_it(target, release, publish_to, write):
    cpu_only = release(build("core", "cpu_1", 500))
    fixes = [f["fix"] for f in publish_to(target, cpu_only).json["findings"] if f["severity"] == "error"]
    write({"forgeline.toml": "\n".join(["version = 1", *(fix.partition("\n")[2] for fix in fixes)])})
    assert fixes
    assert publish_to(target, cpu_only).json["published"]


def test_a_cpu_rebuild_that_outranks_the_gpu_build_is_stopped(target, release, publish_to):
    assert machines(publish_to(target, release(build("core", "cpu_1", 500)))) == WITH_CUDA_12


def test_a_toolkit_that_drops_a_gpu_is_stopped_for_the_machines_that_would_get_it(
    target, release, publish_to
):
    outcome = publish_to(target, release(*variants("2.0", "cpu", "cuda128", "cuda130")))
    assert machines(outcome) == {"v100-cuda13.0"}
    assert "CUDA 13.0 no longer supports the GPU" in found(outcome)[0]["message"]


def test_the_profiles_are_solved_beside_the_built_in_machines(target, release, publish_to, write):
    write({"forgeline.toml": 'version = 1\n[machines.lab]\ncuda = "12.0"\ngpu = "8.6"'})
    assert machines(publish_to(target, release(*variants("2.0", "cpu")))) == {"lab", *WITH_CUDA_12}


def test_the_gpu_code_is_read(cc, tmp_path, release, publish_to):
    def version(number, *code):
        [fields] = variants(number, "cuda128")
        return release(fields | {"files": {"lib/libk.so": cc.gpu_library(*code)}})

    assert publish_to(tmp_path / "site", version("1.0", "sm_70", "sm_90")).status == 0
    outcome = publish_to(tmp_path / "site", version("2.0", "sm_90"))
    assert machines(outcome) == {"v100-cuda12.4", "v100-cuda13.0", "t4-cuda12.2"}  # the A100 never ran it


def test_hiding_another_channels_builds_can_leave_a_machine_with_nothing(tmp_path, release, publish_to):
    others = release(*variants("1.0", "cpu", "cuda128"))
    outcome = publish_to(tmp_path / "site", release(*variants("2.0", "cuda128")), "-c", others)
    assert machines(outcome) == {"cpu", "cpu-glibc2.17", "k80-cuda10.2", "p100-cuda11.8"}
    assert "give way to nothing" in found(outcome)[0]["message"]


def test_a_gpu_build_for_a_machine_with_no_driver_is_a_warning(target, release, publish_to):
    unguarded = build("core", "cuda128", 128, "cuda-version 12.8.*", version="2.0")
    outcome = publish_to(target, release(unguarded))
    assert (outcome.status, machines(outcome, "warning")) == (0, {"cpu", "cpu-glibc2.17"})


def test_each_python_is_solved_for(tmp_path, release, publish_to):
    def version(number, *flavors):
        for abi, flavor in flavors:
            [fields] = variants(number, flavor, needs=[f"python_abi 3.{abi}.* *_cp3{abi}"])
            yield fields | {"build": f"{flavor}_py3{abi}"}

    pythons = release(*(build("python_abi", f"5_cp3{abi}", version=f"3.{abi}") for abi in (12, 13)))
    matrix = [(12, "cpu"), (13, "cpu"), (13, "cuda128"), (12, "cuda128")]
    assert publish_to(tmp_path / "site", release(*version("1.0", *matrix)), "-c", pythons).status == 0
    outcome = publish_to(tmp_path / "site", release(*version("2.0", *matrix[:3])), "-c", pythons)
    assert machines(outcome) == WITH_CUDA_12
    assert all("py312" in finding["message"] for finding in found(outcome))


def test_a_binding_that_forces_its_library_onto_the_cpu_is_stopped(target, release, publish_to):
    assert publish_to(target, release(build("binding", "0", 0, "core"))).status == 0
    outcome = publish_to(target, release(build("binding", "0", 0, "core * cpu", version="2.0")))
    assert machines(outcome) == WITH_CUDA_12


def test_what_depends_on_the_release_in_the_target_is_solved_too(target, release, publish_to):
    assert publish_to(target, release(build("app", "0", 0, "core <1.5"))).status == 0
    whole = release(*variants("2.0", "cpu", "cuda128"))
    assert publish_to(target, whole).status == 0
    outcome = publish_to(target, release(*variants("1.1", "cpu")))  # `core` itself stays on 2.0
    assert machines(outcome) == WITH_CUDA_12
    assert found(outcome)[0]["message"].startswith("app-1.0-0")


def test_what_nobody_can_install_or_would_get_is_reported(target, release, publish_to):
    assert found(publish_to(target, release(build("app", "0", 0, "absent"))), "not-installable")
    stranded = publish_to(target, release(*variants("2.0", "cpu", needs=["absent"])))
    assert (stranded.status, len(found(stranded, "release-not-picked"))) == (0, 1)
    backport = publish_to(target, release(*variants("0.9", "cpu")))
    assert (backport.status, found(backport, "release-not-picked")) == (0, [])


def test_a_broken_abi_within_the_exported_range_is_stopped(cc, tmp_path, release, publish_to):
    def version(number, soname):
        more = {"files": {f"lib/{soname}": cc.library(soname)}, "run_exports": {"weak": ["k >=1.0,<2"]}}
        return release(build("k", "0", version=number, **more))

    assert publish_to(tmp_path / "site", version("1.0", "libk.so.1")).status == 0
    outcome = publish_to(tmp_path / "site", version("1.1", "libk.so.2"))
    assert (outcome.status, outcome.rules) == (1, ["loose-run-export"])
    assert publish_to(tmp_path / "site", version("2.0", "libk.so.2")).status == 0


def test_only_a_whole_matrix_goes_out_unless_a_part_is_selected(tmp_path, release, publish_to, write):
    write({"forgeline.toml": 'version = 1\n[[ignore]]\nrule = "missing-variant"\nreason = "It cannot be."'})
    channel = release(*variants("1.0", "cpu", "cuda128", "cuda130"))
    (channel / "linux-64/core-1.0-cuda130.conda").unlink()
    outcome = publish_to(tmp_path / "site", channel)
    assert (outcome.status, outcome.rules, (tmp_path / "site").exists()) == (1, ["missing-variant"], False)
    outcome = publish_to(tmp_path / "site", channel, "--skip", "*cuda130")
    assert [package["status"] for package in outcome.json["packages"]] == ["uploaded", "uploaded"]


def test_a_package_that_was_altered_after_its_build_is_refused(tmp_path, release, publish_to):
    channel = release(*variants("1.0", "cpu"))
    (channel / "linux-64/core-1.0-cpu.conda").write_bytes(b"cut short")
    assert publish_to(tmp_path / "site", channel).rules == ["damaged-package"]


def test_an_error_of_the_audit_stops_it_and_skipped_tests_are_named(tmp_path, release, publish_to):
    error = Finding(rule="missing-library", severity="error", message="libz.so.1 is missing")
    outcome = publish_to(tmp_path / "site", release(*variants("1.0", "cpu"), findings=[error]))
    assert (outcome.status, found(outcome, "missing-library")[0]["variants"]) == (1, ["core/cpu"])
    outcome = publish_to(
        tmp_path / "site", release(*variants("1.0", "cuda128"), skipped_tests=["SKIPPED: no GPU"])
    )
    [warning] = found(outcome, "test-skipped")
    assert (outcome.status, warning["severity"]) == (0, "warning")
    assert "core-1.0-cuda128" in warning["message"]
    assert "SKIPPED: no GPU" in warning["message"]


def test_a_package_with_no_record_of_an_audit_is_audited_now(cc, tmp_path, release, publish_to):
    files = {"lib/libk.so": cc.library(needs=["libabsent.so.1"])}
    channel = release(build("k", "0", files=files), audited_with=None)
    assert found(publish_to(tmp_path / "site", channel), "missing-library")


def test_a_package_that_forgeline_did_not_build_needs_an_ignore(tmp_path, release, publish_to, write):
    add_package(channel := release(*variants("1.0", "cpu")), "stray")
    assert found(publish_to(tmp_path / "site", channel), "no-build-record")
    write({"forgeline.toml": 'version = 1\n[[ignore]]\nrule = "no-build-record"\nreason = "Ours."'})
    assert publish_to(tmp_path / "site", channel).json["published"]
    assert (tmp_path / "site/linux-64/stray-1.0-0.conda").exists()


@pytest.mark.parametrize(
    ("tag", "is_right"),
    [
        ("v2.1.0rc1", True),
        ("2.1.0-rc1", True),
        ("core-v2.1.0rc1", True),
        ("v2.1.0", False),
        ("v1.0", False),
        ("latest", False),
        ("", False),
    ],
)
def test_the_tag_must_be_the_version(tag, is_right, tmp_path, release, publish_to):
    channel = release(*variants("2.1.0rc1", "cpu"), build("cpuonly", "0", files={}))
    outcome = publish_to(tmp_path / "site", channel, "--tag", tag, "--dry-run")
    assert (outcome.status, bool(found(outcome, "tag-mismatch"))) == (int(not is_right), not is_right)


def test_a_clash_cannot_be_ignored_and_covers_the_other_format(target, release, publish_to, write):
    write({"forgeline.toml": 'version = 1\n[[ignore]]\nrule = "package-clash"\nreason = "It cannot be."'})
    for more in ({"files": {"other": "bytes"}}, {"suffix": ".tar.bz2"}):
        outcome = publish_to(target, release(build("core", "cpu", **more)))
        assert (outcome.status, outcome.rules[0]) == (1, "package-clash")
        assert "build number" in outcome.json["findings"][0]["fix"]


def test_an_empty_package_that_was_built_again_is_no_clash(target, release, publish_to):
    def switch(**more):
        return release(build("cpuonly", "0", files={}, subdir="noarch", noarch="generic", **more))

    assert publish_to(target, switch(timestamp=1_700_000_000_000)).status == 0
    again = publish_to(target, switch(timestamp=1_800_000_000_000))
    assert (again.status, again.json["packages"][0]["status"]) == (0, "skipped")
    assert publish_to(target, switch(constrains=["core * cpu"])).rules[0] == "package-clash"


def test_what_lies_in_the_folder_but_is_not_listed_stays_unlisted(target, release, publish_to):
    add_package(target, "core", "3.0", build="cpu")
    assert publish_to(target, release(*variants("2.0", "cpu", "cuda128"))).status == 0
    listed = json.loads((target / "linux-64/repodata.json").read_text())["packages.conda"]
    assert sorted(entry["version"] for entry in listed.values()) == ["1.0", "1.0", "2.0", "2.0"]
    assert not list(target.rglob("*.build.json"))


@pytest.mark.parametrize(
    "to",
    [
        "ftp://host/a",
        "https://example.org/a",
        "quetz://host",
        "quetz://user:word@host/a",
        "s3://",
        "cloudsmith://owner/repo",
        "anaconda://a/b/c",
        "",
    ],
)
def test_a_target_that_cannot_be_used_is_refused_with_advice(to, release, publish_to):
    outcome = publish_to(to, release(*variants("1.0", "cpu")))
    assert (
        outcome.status,
        bool(outcome.json["findings"][0]["fix"]),
        "word" in outcome.out.replace("password", ""),
    ) == (2, True, False)


def test_a_channel_is_not_published_to_itself_or_with_an_attestation(tmp_path, release, publish_to):
    channel = release(*variants("1.0", "cpu"))
    assert publish_to(channel, channel).status == 2
    assert publish_to(tmp_path / "site", channel, "--generate-attestation").status == 2


def test_a_program_can_build_bump_and_publish(tiny, tmp_path):
    options = api.MatrixOptions(channels=tiny.upstream)
    for version in ("1.0", "1.1"):
        api.build_matrix(tiny.root, options=options, output_dir=tiny.output)
        result = api.publish_channel(
            tiny.output, tmp_path / "site", channels=tiny.upstream, tag=f"v{version}"
        )
        assert (result.published, [package.status for package in result.packages]) == (True, ["uploaded"] * 2)
        assert {one.after.rpartition("_h")[0] for one in result.machines} == {f"tiny-{version}-a"}
        assert api.bump_version(f"{float(version) + 0.1:.1f}", tiny.root).before == version
