"""Work on a variant by hand: `forgeline debug` and `forgeline env configure`."""

from forgeline.develop.configure import Configured, configure
from forgeline.develop.debug import DebugRequest, stopped_build
from forgeline.develop.shell import run_in

__all__ = ["Configured", "DebugRequest", "configure", "run_in", "stopped_build"]
