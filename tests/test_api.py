import pytest

import forgeline


def test_every_public_name_exists_and_no_other():
    assert all(callable(getattr(forgeline, name)) for name in forgeline.__all__)
    assert not hasattr(forgeline, "make_plan")


@pytest.mark.real
def test_a_program_can_build_audit_and_pick(tiny):
    options = forgeline.MatrixOptions(channels=(str(tiny.upstream),))
    built = forgeline.build_matrix(
        str(tiny.root), options, forgeline.Selection(only=("a",)), output_dir=tiny.output
    )
    [package] = built.results[0].packages

    audited = forgeline.audit_packages([str(package)], target_gpus=["V100"], offline=True)
    assert ([one.path for one in audited.packages], audited.findings) == ([str(package)], ())

    [pick] = forgeline.pick_builds(["tiny"], channels=[str(tiny.output)], machines=["cpu"]).machines
    assert (pick.packages, pick.runs) == ({"tiny": package.name}, "cpu")

    with pytest.raises(forgeline.NothingSelectedError, match="no variant c"):
        forgeline.build_matrix(tiny.root, options, forgeline.Selection(only=("c",)), output_dir=tiny.output)
