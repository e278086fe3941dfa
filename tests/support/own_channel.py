"""This repository's own packages, built for real."""

import os
from pathlib import Path

import pytest

from forgeline.build import build_matrix
from forgeline.feedstock import Selection
from forgeline.findings import has_errors

ROOT = Path(__file__).parents[2]


def built(output_dir, *only, options=None, **arguments):
    """The results by id of a build that has to succeed."""
    result = build_matrix(
        ROOT, options=options, selection=Selection(only=only), output_dir=output_dir, **arguments
    )
    assert not has_errors(result.findings), "\n".join(finding.message for finding in result.findings)
    return {one.id: one for one in result.results}


@pytest.fixture(scope="session")
def own_output(tmp_path_factory):
    """Where the tests build. FORGELINE_TEST_CHANNEL names a folder that outlasts the run."""
    of_this_process = tmp_path_factory.getbasetemp()
    shared = of_this_process.parent if "PYTEST_XDIST_WORKER" in os.environ else of_this_process
    return Path(os.environ.get("FORGELINE_TEST_CHANNEL") or shared / "own-output").resolve()


@pytest.fixture(scope="session")
def own_channel(own_output):
    """The channel of the whole matrix."""
    built(own_output)
    return own_output
