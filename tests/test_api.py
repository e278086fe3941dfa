"""What is named here is promised to every program: it may grow, and nothing in it may go."""

import inspect
import shutil

import pytest

import forgeline

SHARED = "path *options *selection"
ARGUMENTS = {
    "MatrixOptions": "*variant_files *channels *platform *build_platform *builder *pinning *migrations",
    "Selection": "*only *select *skip",
    "load_matrix": "path *options",
    "check_feedstock": f"{SHARED} *solve *with_smithy",
    "diff_matrices": "before after *options *selection",
    "build_matrix": f"{SHARED} *output_dir *jobs *shard *force *dry_run *verify *isolate *source *reuse",
    "run_package_tests": "paths *channels *require_gpu",
    "audit_packages": "paths *channels *target_gpus *offline *deep *against",
    "pick_builds": "specs *channels *machines *platform *cuda_arch *deep *offline",
    "diagnose_environment": "prefix *machine *offline",
    "lock_environments": f"{SHARED} *check *update *offline *with_specs *without *with_tests",
    "create_environment": f"{SHARED} *prefix *policy *offline *with_specs *without *with_tests",
    "bump_version": "version path *options *sha256 *dry_run",
    "publish_channel": (
        "directory to *feedstock *selection *channels *channel_url *tag "
        "*attestation *generate_attestation *store_github_attestation *dry_run *records"
    ),
    "activated": "installed",
}
OTHERS = {"Finding", "ForgelineError", "InputError", "NothingSelectedError", "UnavailableError"}


def test_the_public_names_are_these_and_no_others():
    assert set(forgeline.__all__) == ARGUMENTS.keys() | OTHERS
    assert all(callable(getattr(forgeline, name)) for name in forgeline.__all__)
    assert set(forgeline.__all__) <= set(dir(forgeline))
    assert not hasattr(forgeline, "make_plan")


@pytest.mark.parametrize("name", ARGUMENTS)
def test_arguments_keep_their_names_and_places(name):
    parameters = inspect.signature(getattr(forgeline, name)).parameters.values()
    assert " ".join("*" * (p.kind is p.KEYWORD_ONLY) + p.name for p in parameters) == ARGUMENTS[name]


@pytest.fixture
def options(tiny):
    return forgeline.MatrixOptions(channels=tiny.upstream)


@pytest.mark.real
def test_a_program_can_list_check_and_compare(tiny, options, tmp_path):
    variant, _ = forgeline.load_matrix(tiny.root, options=options).variants
    [output] = variant.outputs
    assert (variant.id, variant.config["flavour"], variant.cuda) == ("a", "a", None)
    assert (output.name, output.version, output.build_number, output.subdir) == ("tiny", "1.0", 1, "linux-64")
    assert output.build.startswith("a_h")

    checked = forgeline.check_feedstock(str(tiny.root), options=options)
    assert ([one.id for one in checked.variants], checked.findings) == (["a", "b"], ())

    before = shutil.copytree(tiny.root, tmp_path / "before")
    tiny.edit("recipe/conda_build_config.yaml", "- b", "- c")
    tiny.edit("recipe/recipe.yaml", "host: [lib]", "host: [lib 1.*]")
    difference = forgeline.diff_matrices(before, tiny.root, options=options)
    assert ([one.id for one in difference.gained], [one.id for one in difference.lost]) == (["c"], ["b"])
    [change] = difference.changes
    assert (change.package, change.section, change.name) == ("tiny", "host", "lib")
    assert (change.before, change.after, change.variants) == ("lib", "lib 1.*", ("a",))


@pytest.mark.real
def test_a_program_can_build_test_audit_and_pick(tiny, options):
    only = forgeline.Selection(only="a")
    built = forgeline.build_matrix(str(tiny.root), options=options, selection=only, output_dir=tiny.output)
    [result] = built.results
    [package] = result.packages
    assert (built.channel, built.findings, result.id, result.status) == (tiny.output, (), "a", "built")

    tested = forgeline.run_package_tests(package, channels=tiny.upstream)
    assert ([(one.package, one.status) for one in tested.results], tested.findings) == (
        [(package, "passed")],
        (),
    )

    audited = forgeline.audit_packages([str(package)], target_gpus=["V100"], offline=True)
    assert ([one.path for one in audited.packages], audited.findings) == ([str(package)], ())

    [pick] = forgeline.pick_builds(["tiny"], channels=[str(tiny.output)], machines=["cpu"]).machines
    assert (pick.packages, pick.runs) == ({"tiny": package.name}, "cpu")

    with pytest.raises(forgeline.NothingSelectedError, match="no variant c"):
        forgeline.build_matrix(
            tiny.root, options=options, selection=forgeline.Selection(only="c"), output_dir=tiny.output
        )


@pytest.mark.real
def test_a_program_can_lock_and_enter_an_environment(tiny, options):
    only = forgeline.Selection(only="a")
    locked = forgeline.lock_environments(tiny.root, options=options, selection=only)
    [lock] = locked.locks
    assert (lock.id, lock.file, lock.status, locked.findings) == (
        "a",
        tiny.root / "locks/a.lock",
        "written",
        (),
    )

    installed = forgeline.create_environment(tiny.root, options=options, selection=only, policy="locked")
    assert (installed.id, (installed.prefix / "share/lib.txt").read_text()) == ("a", "lib 1.0")
    assert forgeline.activated(installed)["flavour"] == "a"
