import subprocess
import sys

PROGRAM = """
import os
from forgeline.errors import InputError
from forgeline.util import parallel

def work(number):
    if number < 0:
        raise InputError("negative", fix="Flip it.", file="f")
    return number, os.getpid()

if __name__ == "__main__":
    os.cpu_count = lambda: 2
    for _ in range(2):
        numbers, ids = zip(*parallel.map_in_processes(work, range(100)))
        print(numbers == tuple(range(100)), os.getpid() in ids)
        parallel.allow_processes()
    try:
        parallel.map_in_processes(work, range(-1, 100))
    except InputError as error:
        print(error, error.fix)
"""


def test_processes_start_only_once_allowed_and_keep_order_and_errors(write):
    done = subprocess.run([sys.executable, write({"p.py": PROGRAM}) / "p.py"], capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == (
        ["True True", "True False", "f: negative Flip it."],
        "",
    )
