"""`--with` and `--with-tests`: what a developer adds to an environment. Its lock remembers that."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from forgeline.conda.credentials import redact
from forgeline.envs.definition import EnvironmentDefinition
from forgeline.errors import InputError
from forgeline.feedstock.options import one_or_many
from forgeline.model import locks
from forgeline.model.specs import spec_name


@dataclass(frozen=True, kw_only=True)
class Additions:
    specs: tuple[str, ...] = ()
    """Each replaces a remembered spec for the same package."""
    without: tuple[str, ...] = ()
    tests: bool | None = None
    """None leaves it as the lock has it."""

    @classmethod
    def of(cls, specs: str | Iterable[str], without: str | Iterable[str], tests: bool | None) -> Self:
        given = tuple(" ".join(spec.split()) for spec in one_or_many(specs))
        if wrong := [spec for spec in given if not spec_name(spec) or "::" in spec]:
            fix = "Write a package and perhaps its version, as in `gdb >=14`. A channel goes after -c."
            raise InputError(f"cannot add {redact(wrong[0])!r}", fix=fix)
        return cls(specs=given, without=one_or_many(without), tests=tests)

    def applied(self, definition: EnvironmentDefinition) -> EnvironmentDefinition:
        remembered: tuple[str, ...] = ()
        had_tests = False
        with suppress(InputError):  # a missing or damaged lock is reported when it is checked
            lock = locks.read(definition.location.lock_file)
            remembered, had_tests = lock.added, lock.tests is not None
        dropped = set(map(spec_name, (*self.specs, *self.without)))
        return replace(
            definition,
            added=(*(spec for spec in remembered if spec_name(spec) not in dropped), *self.specs),
            with_tests=had_tests if self.tests is None else self.tests,
        )
