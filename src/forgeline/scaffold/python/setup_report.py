"""Run in a project's folder: writes what its setup.py passes to setuptools, as JSON, and builds nothing.

This runs in the sandbox, with the project's Python, so it imports nothing of forgeline.
"""

import importlib.util
import json
import os
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_report: dict[str, Any] = {"variables": {}, "asks_for_gpu": False}


def _is_called_by_project() -> bool:
    return Path(sys._getframe(2).f_code.co_filename).resolve().is_relative_to(Path.cwd())


def _record_variables(get: Callable[..., Any]) -> Callable[..., Any]:
    def recording_get(name: str, default: Any = None) -> Any:
        if _is_called_by_project():
            _report["variables"][name] = "" if default is None else str(default)
        return get(name, default)

    return recording_get


def _assume_gpu() -> bool:
    _report["asks_for_gpu"] |= _is_called_by_project()
    return True


def _describe(distribution: Any) -> None:
    distribution.set_defaults()  # finds the packages, unless setup.py lists them
    wheel_options = distribution.get_option_dict("bdist_wheel")
    scripts = (distribution.entry_points or {}).get("console_scripts", ())
    _report.update(
        name=distribution.metadata.name or "",
        version=distribution.metadata.version or "",
        summary=distribution.metadata.description or "",
        homepage=distribution.metadata.url or "",
        requirements=list(map(str, distribution.install_requires or ())),
        requires_python=str(distribution.python_requires or ""),
        entry_points=list(map(str, scripts)),
        packages=[*(distribution.packages or ()), *(distribution.py_modules or ())],
        abi3=bool(wheel_options.get("py_limited_api", (None, None))[1]),
        extensions=[
            {
                "name": ".".join(filter(None, (distribution.ext_package, extension.name))),
                "sources": list(map(str, extension.sources)),
                "libraries": list(extension.libraries),
                "flags": extension.extra_compile_args,
            }
            for extension in distribution.ext_modules or ()
        ],
    )


def main(destination: str, has_cuda: str, backend: str) -> None:
    setuptools = importlib.import_module("setuptools")
    if has_cuda == "True" and importlib.util.find_spec("torch"):
        importlib.import_module("torch").cuda.is_available = _assume_gpu
    setuptools.dist.Distribution.run_commands = _describe
    os.getenv = os.environ.get = _record_variables(os.environ.get)  # type: ignore[method-assign]
    sys.argv = ["setup.py", "bdist_wheel"]
    if backend.endswith("__legacy__"):  # only that one lets setup.py import what is beside it
        sys.path.insert(0, str(Path.cwd()))
    try:
        runpy.run_path("setup.py", run_name="__main__") if Path("setup.py").exists() else setuptools.setup()
    finally:
        Path(destination).write_text(json.dumps(_report, default=str), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
