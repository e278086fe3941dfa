import pytest

from forgeline.check.causes import cause_of, fix_for
from forgeline.engines.solver import Request, Unsolvable

ABSENT = "No candidates were found for zlib *."
ABSENT_BELOW = """\
The following packages are incompatible
└─ own * cannot be installed because there are no viable options:
   └─ own 1 would require
      └─ zlib *, for which no candidates were found.
"""


@pytest.mark.parametrize(
    ("explanation", "channels", "is_advised"),
    [
        (ABSENT, ("./local",), True),
        (ABSENT_BELOW, ("./local",), True),
        (ABSENT, ("./local", "conda-forge"), False),
        (ABSENT, ("https://mirror.example/conda-forge/",), False),
        ("No candidates were found for __cuda *.", ("./local",), False),
    ],
)
def test_conda_forge_is_advised_only_where_leaving_it_out_may_be_the_cause(explanation, channels, is_advised):
    request = Request(specs=("own",), channels=channels)
    fix = fix_for(cause_of(Unsolvable(explanation=explanation), request), request, "Change the pin.")
    assert fix.startswith("Add `-c conda-forge`" if is_advised else "Change the pin.")
