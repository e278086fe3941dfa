from forgeline.cuda import MACHINES
from forgeline.picks import select_machines


def test_a_name_that_other_platforms_share_gives_the_linux_64_machine():
    assert select_machines(machine.name for machine in MACHINES) == tuple(MACHINES)
