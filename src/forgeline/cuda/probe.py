"""Read this machine's NVIDIA driver and GPUs, in a child process that a broken driver may crash or hang."""

import json
import os
import re
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from forgeline.cuda.versions import Version
from forgeline.util import process

_SECONDS = 30  # starting eight GPUs that are not in persistence mode takes several
_KERNEL_MODULE = Path("/proc/driver/nvidia/version")
_PCI_DEVICES = Path("/sys/bus/pci/devices")
_VISIBLE = "CUDA_VISIBLE_DEVICES"

_STUB, _NO_DEVICE, _INVALID_DEVICE, _MISMATCH = 34, 100, 101, 803
_REINSTALL = "Reboot. If that does not help, install the NVIDIA driver again."
_FAULTS = {
    _STUB: (
        "the driver's library is a stub, which is only for linking",
        "Take its folder out of LD_LIBRARY_PATH, or delete the file.",
    ),
    _NO_DEVICE: (
        "the NVIDIA driver finds no GPU",
        "Ask for a GPU in the job or container. Otherwise see what nvidia-smi says.",
    ),
    802: ("the GPUs are not ready", "With NVSwitch, start the service nvidia-fabricmanager."),
    _MISMATCH: (
        "the NVIDIA driver's library and its kernel module differ in version",
        "Reboot after a driver update. Keep other copies out of LD_LIBRARY_PATH.",
    ),
    804: (
        "the driver's library is a cuda-compat one, which this GPU does not support",
        "Take its folder out of LD_LIBRARY_PATH, or remove cuda-compat.",
    ),
}


@dataclass(frozen=True, kw_only=True)
class Device:
    name: str
    capability: Version


@dataclass(frozen=True, kw_only=True)
class Driver:
    """A machine with no driver and no NVIDIA card has the defaults."""

    cuda: Version | None = None
    version: str | None = None
    """The driver's own number, such as 580.65.06."""
    devices: tuple[Device, ...] = ()
    """The GPUs that a program sees. If CUDA_VISIBLE_DEVICES hides all, which is a fault, the hidden ones."""
    fault: str = ""
    """Why no program can use a GPU, although there is a driver or a card."""
    fix: str = ""
    jit_disabled: bool = False
    """Whether CUDA_DISABLE_PTX_JIT forbids it to compile PTX."""


def read_driver() -> Driver:
    answers = _ask(os.environ)
    if "unloadable" in answers:
        return _without_library(answers["unloadable"])
    driver = _driver(answers)
    if _VISIBLE in os.environ and answers.get("status") in (_NO_DEVICE, _INVALID_DEVICE):
        unmasked = _driver(_ask({key: value for key, value in os.environ.items() if key != _VISIBLE}))
        if unmasked.devices:
            fault = f"{_VISIBLE}={os.environ[_VISIBLE]!r} hides every GPU"
            return replace(unmasked, fault=fault, fix=f"unset {_VISIBLE}")
    return driver


def _ask(variables: Mapping[str, str]) -> dict[str, Any]:
    script = Path(__file__).with_name("_probe_child.py")
    done = process.run([sys.executable, "-I", "-S", script, str(_SECONDS)], env=variables)
    answers: dict[str, Any] = {"timed_out": done.status == -signal.SIGALRM}
    for line in done.stdout.splitlines():
        with suppress(ValueError, TypeError):  # the driver may print too
            answers |= json.loads(line)
    return answers


def _driver(answers: Mapping[str, Any]) -> Driver:
    level, library, status = answers.get("level"), answers.get("library", ""), answers.get("status")
    own, module = _version_in(Path(library).name), _kernel_module_version()
    driver = Driver(
        cuda=Version(level // 1000, level % 1000 // 10) if level else None,
        version=own or module,
        jit_disabled=os.environ.get("CUDA_DISABLE_PTX_JIT") == "1",
        devices=tuple(Device(name=n, capability=Version(*cc)) for n, *cc in answers.get("devices", ())),
    )
    if status == 0 and driver.devices:
        return driver
    if status is None:
        fault = f"did not answer in {_SECONDS} s" if answers["timed_out"] else "crashed when it was started"
        return replace(driver, fault=f"the NVIDIA driver {fault}", fix=_REINSTALL)
    fault, fix = _FAULTS.get(status or _NO_DEVICE, ("the NVIDIA driver does not start", _REINSTALL))
    detail = f"CUDA error {status or _NO_DEVICE}, from {library}."
    if module and own != module:
        detail += f" The kernel module is {module}."
    return replace(driver, fault=f"{fault}\n{detail}", fix=fix)


def _without_library(error: str) -> Driver:
    if not error.startswith("libcuda.so.1: cannot open") and sys.platform == "linux":
        return Driver(fault=f"the NVIDIA driver's library cannot be loaded\n{error}", fix=_REINSTALL)
    if _kernel_module_version() or _has_nvidia_card():
        fix = "Install the NVIDIA driver. Start a container with --gpus all, or --nv."
        return Driver(fault="there is an NVIDIA GPU, but no libcuda.so.1", fix=fix)
    return Driver()


def _version_in(text: str) -> str | None:
    found = re.search(r"\b\d{3,}\.\d+(\.\d+)?\b", text)
    return found[0] if found else None


def _kernel_module_version() -> str | None:
    return _version_in(_read(_KERNEL_MODULE))


def _has_nvidia_card() -> bool:
    displays = (device for device in _PCI_DEVICES.glob("*") if _read(device / "class").startswith("0x03"))
    return any(_read(device / "vendor").startswith("0x10de") for device in displays)


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""
