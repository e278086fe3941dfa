"""`forgeline picks`: which build each kind of machine gets, why, and whether it runs there."""

from forgeline.picks.machines import default_platform, select_machines
from forgeline.picks.model import Pick, Picks
from forgeline.picks.results import MachineResult, PicksResult
from forgeline.picks.run import find_picks

__all__ = [
    "MachineResult",
    "Pick",
    "Picks",
    "PicksResult",
    "default_platform",
    "find_picks",
    "select_machines",
]
