"""Wine, for the tests that run Windows programs."""

import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    """Runs a program, with more folders on Windows' PATH."""
    if not shutil.which("wine"):
        pytest.skip("Wine is not installed. On Debian or Ubuntu: apt-get install wine wine64")
    folder = tmp_path_factory.mktemp("wine")
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "WINEDEBUG": "-all,err+module,warn+module",
        "WINEDLLOVERRIDES": "wbemprox,mscoree,mshtml=",
    }
    (folder / ".wine").mkdir()
    quiet = {"env": variables, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent=60"], check=True, **quiet)
    subprocess.run(["wine", "winecfg", "-v", "win10"], check=True, **quiet)

    def run(program, *arguments, path=()):
        search = {"WINEPATH": ";".join(f"Z:{one}".replace("/", "\\") for one in path)}
        command = ["wine", program, *arguments]
        return subprocess.run(command, env=variables | search, cwd=folder, capture_output=True, text=True)

    yield run
    subprocess.run(["wineserver", "--kill"], check=False, **quiet)
