"""Parse match specs with py-rattler, and answer what the checks ask about their versions and builds."""

import atexit
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from forgeline.conda.condarc import Condarc
from forgeline.conda.operations import Operations
from forgeline.conda.worker import Worker
from forgeline.cuda import Version
from forgeline.model.records import PackageRecord
from forgeline.model.specs import HasRequirements, MatchSpec, spec_name, specs_on

_current_worker = ContextVar[Worker | None]("current_worker", default=None)


@contextmanager
def parsing_with(worker: Worker) -> Iterator[None]:
    """Parse specs with this worker in the current thread, to avoid starting another."""
    token = _current_worker.set(worker)
    try:
        yield
    finally:
        _current_worker.reset(token)


@cache
def parse_spec(text: str) -> MatchSpec:
    """An invalid spec comes back unconstrained: the solver reports it."""
    return _worker().call(Operations.parse_spec, text) or MatchSpec(name=spec_name(text), is_plain=False)


def admits(spec: str, version: str) -> bool:
    """Whether a version spec, such as `>=3.10`, admits a version."""
    pair = (f"a {spec}", PackageRecord(name="a", version=version))
    return _worker().call(Operations.matches, [pair])[0]


def build_of(spec: str) -> str:
    """`*mkl` for `libblas * *mkl`. Empty where any build will do."""
    return "" if (build := parse_spec(spec).build) == "*" else build


def lower_bound(specs: Iterable[str]) -> Version | None:
    """The lowest version that all the specs admit, if any of them has a lower bound."""
    return max(filter(None, (parse_spec(spec).lower_bound for spec in specs)), default=None)


def lower_bound_on(package: HasRequirements, *names: str) -> Version | None:
    """The lower bound that a package's dependencies and constraints put on these names."""
    return lower_bound(specs_on(package, names))


def upper_bound(spec: str) -> Version | None:
    """The highest major and minor version that a spec admits, where it names them: `2.17.*` or `<=2.17`."""
    found = re.fullmatch(
        r"(?:>=?[\w.]+,)?(?:<=|==)?(\d{1,4}\.\d{1,4})(\.\d+)*(\.\*)?", parse_spec(spec).version
    )
    return Version.parse(found[1]) if found else None


def pinned_version(spec: str) -> str | None:
    """The version, as `12.8` or `14`, of a spec that names one and not a range."""
    found = re.fullmatch(r"(?:==)?(\d{1,4}(\.\d{1,4})?)(\.\d+)*(\.\*)?", parse_spec(spec).version)
    return found[1] if found else None


def normalize(spec: str) -> str:
    """One spelling for specs that the two builders write differently."""
    if not (parsed := parse_spec(spec)).is_plain:
        return " ".join(spec.split())
    version = re.sub(r"(\.0)*\.?a0\b", "", parsed.version)
    return " ".join([parsed.name, version, parsed.build]).removesuffix(" *").removesuffix(" *")


def _worker() -> Worker:
    worker = _current_worker.get() or _shared_worker(os.getpid())
    if worker.has_exited:  # as after Ctrl-C in a program that goes on
        worker.stop()
    return worker


@cache
def _shared_worker(pid: int) -> Worker:
    """One for each process, so that a fork does not share its parent's pipe."""
    worker = Worker(settings=Condarc())
    atexit.register(worker.stop)
    return worker
