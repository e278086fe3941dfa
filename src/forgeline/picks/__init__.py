"""Which build each kind of machine gets, why, and whether it runs there."""

from forgeline.picks.machines import select_machines
from forgeline.picks.model import Choice, Pick, Picks, Runs
from forgeline.picks.run import picks

__all__ = ["Choice", "Pick", "Picks", "Runs", "picks", "select_machines"]
