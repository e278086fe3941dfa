import os
import time

import pytest

from forgeline.util import process


def test_run_gives_both_streams_and_the_status():
    done = process.run(["sh", "-c", "cat; printf '\\377' >&2; exit 3"], stdin="in")
    assert (done.status, done.stdout, done.stderr) == (3, "in", "\ufffd")


def test_arguments_stay_text():
    assert process.run(["printf", "%s", "$(id) 'a' \"b\" *"]).stdout == "$(id) 'a' \"b\" *"


def test_a_failing_reader_ends_the_command_and_its_children():
    def give_up(line):
        raise LookupError(int(line))

    with pytest.raises(LookupError) as raised:
        process.stream(["sh", "-c", "sleep 600 & echo $!; wait"], give_up)
    deadline = time.monotonic() + 30
    while os.path.exists(f"/proc/{raised.value.args[0]}/cwd"):  # noqa: PTH110
        assert time.monotonic() < deadline
        time.sleep(0.01)
