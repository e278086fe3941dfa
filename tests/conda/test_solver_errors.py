import pytest

from forgeline.conda.solver_errors import explain_failure, fix_for
from forgeline.model.solutions import SolveRequest, Unsolvable

ABSENT = "No candidates were found for zlib *."
ABSENT_BELOW = """\
The following packages are incompatible
└─ own * cannot be installed because there are no viable options:
   └─ own 1 would require
      └─ zlib *, for which no candidates were found.
"""


@pytest.mark.parametrize(
    ("explanation", "channels", "advice"),
    [
        (ABSENT, ("./local",), "Add `-c conda-forge`"),
        (ABSENT_BELOW, ("./local",), "Add `-c conda-forge`"),
        (ABSENT, ("./local", "conda-forge"), "Check the spelling"),
        (ABSENT, ("https://mirror.example/conda-forge/",), "Check the spelling"),
        ("No candidates were found for __cuda *.", ("./local",), "Change the pin."),
    ],
)
def test_conda_forge_is_advised_only_where_leaving_it_out_may_be_the_cause(explanation, channels, advice):
    request = SolveRequest(specs=("own",), channels=channels)
    fix = fix_for(explain_failure(Unsolvable(explanation=explanation), request), request, "Change the pin.")
    assert fix.startswith(advice)
