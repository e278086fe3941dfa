"""Word the fix for each problem. This is the only part of `doctor` that uses the network."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import TypeVar

from forgeline.conda.operations import Operations
from forgeline.conda.solver import Solver
from forgeline.cuda import is_toolkit_package
from forgeline.doctor.channels import channels_of, unreachable
from forgeline.doctor.commands import command_for
from forgeline.doctor.examination import Examination
from forgeline.doctor.replacements import Goal, Replacements
from forgeline.errors import ForgelineError, UnavailableError
from forgeline.util.text import join_words

T = TypeVar("T")


class Advisor:
    """Nothing is looked up until a check asks. After one failure, every answer is empty."""

    def __init__(self, examination: Examination, solver: Solver) -> None:
        self._examination = examination
        self._solver = solver
        self.commands: list[str] = []
        self.failure = ""
        """Why the channels could not be searched, if so."""

    def ask(self, question: Callable[[Replacements], T]) -> T | None:
        try:
            return None if self.failure else question(self._replacements)
        except ForgelineError as error:
            is_offline = self._solver.worker.condarc.offline and isinstance(error, UnavailableError)
            self.failure = "their indexes are not cached for offline use" if is_offline else str(error)
            return None

    def fix(self, lead: str, names: Sequence[str], goal: Goal, *, remove: Collection[str] = ()) -> str:
        """The lead and the command that replaces these packages. Empty if none was found that helps."""
        if not (change := self.ask(lambda search: search.find(self._in_order(names), goal, remove=remove))):
            return ""
        environment, host = self._examination.environment, self._examination.host
        if environment.history.client == "forgeline":
            lines = [f"This environment comes from a lock. Lock it again with {' '.join(change.install)}."]
        else:
            channels = self._replacements.query.channels
            command = command_for(
                environment, host, install=change.install, remove=change.remove, channels=channels
            )
            self.commands.append(command)
            lines = [f"{lead}{'' if host.is_local else ', on that machine'}:", f"  {command}"]
        if change.unread:
            lines.append(
                f"Not downloaded to be checked: {join_words(change.unread)}. Run doctor again after."
            )
        return "\n".join(lines)

    @cached_property
    def repair(self) -> str:
        """One fix for all that cannot run, since separate commands could undo each other."""
        examination = self._examination
        too_new = [*examination.newer_glibc, *examination.newer_processor]
        failing = self.replaceable(examination.with_verdict("none"))
        names = list(dict.fromkeys([*failing, *too_new]))
        if fix := self.fix("Install builds that run", names, "same"):
            return fix
        if not set(names).isdisjoint(examination.gpu_packages):
            return self.fix("No GPU build was found that runs. For the CPU builds", names, "cpu")
        return ""

    def replaceable(self, names: Collection[str]) -> list[str]:
        """The packages, with each of the toolkit's replaced by the GPU packages that use it."""
        examination = self._examination
        toolkit = set(filter(is_toolkit_package, names))
        users = (n for n in examination.gpu_packages if toolkit.intersection(examination.dependencies(n)))
        return list(dict.fromkeys([*(name for name in names if name not in toolkit), *users]))

    def _in_order(self, names: Sequence[str]) -> list[str]:
        """Dependents first: their new builds decide those of their dependencies."""
        return sorted(names, key=lambda name: -len(self._examination.dependencies(name)))

    @cached_property
    def _replacements(self) -> Replacements:
        condarc = self._solver.worker.condarc
        alias = self._solver.worker.call(Operations.default_alias)
        if not (channels := channels_of(self._examination.environment, condarc, alias)):
            raise ForgelineError("the environment does not say where its packages came from")
        if not condarc.offline and (silent := unreachable(channels, condarc, alias)):
            raise UnavailableError(f"no answer from {join_words(map(condarc.name, silent))}")
        return Replacements(self._examination, self._solver, channels)
