import os
import subprocess

import pytest

from support.binaries import cc as cc
from support.gpu_libraries import partly_for_volta as partly_for_volta
from support.gpu_libraries import zstd_compressed as zstd_compressed
from support.published import publish


class Site:
    """A channel, and an environment that micromamba installs from it."""

    def __init__(self, folder, programs, forgeline):
        self.channel, self.prefix = folder / "channel", folder / "env"
        self._forgeline = forgeline
        self._variables = {
            "PATH": f"{programs}{os.pathsep}{os.defpath}",
            "HOME": str(folder),
            "MAMBA_ROOT_PREFIX": str(folder / "mamba"),
            "MAMBA_ALWAYS_YES": "true",
            "MAMBA_NO_RC": "true",
            "CONDA_CHANNELS": str(self.channel),
        }

    def create(self, builds, specs, **overrides):
        publish(self.channel, *builds)
        self.shell(f"micromamba create -p {self.prefix} -c {self.channel} {specs}", **overrides)

    def shell(self, command, cuda="13.0", glibc="2.39"):
        """Run a command as on a machine with this driver and this glibc."""
        variables = self._variables | {"CONDA_OVERRIDE_CUDA": cuda, "CONDA_OVERRIDE_GLIBC": glibc}
        done = subprocess.run(command, shell=True, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def doctor(self, machine="this", *argv, format="json"):
        return self._forgeline("doctor", self.prefix, f"--machine={machine}", f"--format={format}", *argv)

    def follow_advice(self, outcome, **overrides):
        """Run the one command that doctor gave, and return the builds that are installed then."""
        [command] = outcome.json["commands"]
        assert any(command in finding["fix"] for finding in outcome.json["findings"])
        self.shell(command, **overrides)
        return {path.stem for path in self.prefix.glob("conda-meta/*.json")}


@pytest.fixture
def site(tmp_path, conda_prefix, forgeline):
    return Site(tmp_path, conda_prefix("micromamba") / "bin", forgeline)


@pytest.fixture(scope="session")
def kernels(cc):
    """Files for a package, by the one architecture that its library has code for."""
    return {code: {"lib/libk.so": cc.gpu_library(code)} for code in ("sm_70", "sm_80", "compute_70")}


# Behaves as FAKE says: LEVEL STATUS CAPABILITY..., where the status -1 crashes and -2 hangs.
FAKE_DRIVER = r"""
char *getenv(const char *); long strtol(const char *, char **, int); int pause(void); void abort(void);
static int word(int n) {
  char *at = getenv("FAKE"); int value;
  do value = strtol(at, &at, 10); while (n--);
  return value;
}
int cuDriverGetVersion(int *level) { *level = word(0); return 0; }
int cuInit(unsigned flags) {
  char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (word(1) == -1) abort();
  if (word(1) == -2) pause();
  return visible && !*visible ? 100 : word(1);
}
int cuDeviceGetCount(int *count) { for (*count = 0; word(2 + *count);) ++*count; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { name[0] = 'G'; name[1] = 0; return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
  *value = which == 75 ? word(2 + device) / 10 : word(2 + device) % 10;
  return 0;
}
"""


@pytest.fixture(scope="session")
def driver_folder(cc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    (folder / "libcuda.so.550.54.14").write_bytes(cc.library("libcuda.so.1", source=FAKE_DRIVER))
    (folder / "libcuda.so.1").symlink_to("libcuda.so.550.54.14")
    return folder


@pytest.fixture
def driver(driver_folder, monkeypatch):
    """Give this machine a driver for CUDA 12.4, with GPUs such as 70 and 80."""

    def install(*gpus, status=0):
        monkeypatch.setenv("LD_LIBRARY_PATH", str(driver_folder))
        monkeypatch.setenv("FAKE", " ".join(map(str, (12040, status, *gpus))))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return install
