"""`forgeline doctor`: whether an installed environment works on a machine, and what to install if not."""

from forgeline.doctor.results import DoctorResult, PackageStatus
from forgeline.doctor.run import diagnose

__all__ = ["DoctorResult", "PackageStatus", "diagnose"]
