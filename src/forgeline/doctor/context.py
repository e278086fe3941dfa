"""What every check of `doctor` is given."""

from dataclasses import dataclass

from forgeline.doctor.advice import Advisor
from forgeline.doctor.environment import Environment
from forgeline.doctor.examination import Examination
from forgeline.picks.host import Host


@dataclass(frozen=True, kw_only=True)
class DoctorContext:
    examination: Examination
    advisor: Advisor

    @property
    def environment(self) -> Environment:
        return self.examination.environment

    @property
    def host(self) -> Host:
        return self.examination.host
