"""What the variants of one `build` share while they run side by side."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.build.job_slots import JobSlots, slot_count


@dataclass(frozen=True, kw_only=True)
class RunState:
    slots: JobSlots = field(default_factory=lambda: JobSlots(slot_count()))
    cancelled: threading.Event = field(default_factory=threading.Event)
    """Set by an interrupt, after which no builder starts."""
    publishing: threading.Lock = field(default_factory=threading.Lock)
    """Held from testing a variant's dependents until it is published, so that no combination is missed."""
    finished: set[str] = field(default_factory=set)
    """The ids of the variants whose packages will not change any more."""
    built: set[Path] = field(default_factory=set)
    """The packages that this run has published."""
