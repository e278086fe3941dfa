"""Word the fix for each problem. This is the only part of `doctor` that uses the network."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import TypeVar

from forgeline.conda.operations import Operations
from forgeline.conda.solver import Solver
from forgeline.cuda import is_toolkit_package
from forgeline.doctor.channels import channels_of, unreachable
from forgeline.doctor.commands import command_for, reinstall_command
from forgeline.doctor.examination import Examination
from forgeline.doctor.load_problems import LoadProblem
from forgeline.doctor.load_repair import find_load_repair
from forgeline.doctor.replacements import Change, Goal, Replacements, install_argument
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
        if not names:
            return ""
        return self._word(
            lead, self.ask(lambda search: search.find(self._in_order(names), goal, remove=remove))
        )

    def load_fix(self, problem: LoadProblem) -> str:
        if not self._examination.environment.lost_files.keys().isdisjoint(problem.suspects):
            return self.reinstall
        problems, fix = self._load_repair
        return fix if problem in problems else ""

    @cached_property
    def reinstall(self) -> str:
        """One fix for all the packages whose binaries are missing or were changed."""
        environment, host = self._examination.environment, self._examination.host
        if environment.history.client == "forgeline":
            return "Delete the environment, and install it from its lock again."
        specs = [install_argument(environment.records[name]) for name in environment.lost_files]
        command = reinstall_command(environment, host, specs, channels=self._channels)
        self.commands.append(command)
        return f"Unless you meant that, install the files again:\n  {command}"

    @cached_property
    def improvement(self) -> str:
        """One fix for all that runs only after JIT, or only in part. `repair` comes first."""
        examination = self._examination
        if examination.with_verdict("none"):
            return ""
        names = self.replaceable([*examination.with_verdict("jit"), *examination.with_failing_kernels])
        return self.fix("Install builds with code for this GPU", names, "native")

    @cached_property
    def _load_repair(self) -> tuple[list[LoadProblem], str]:
        """The problems that one change fixes: with the likely ones if possible, else only the certain."""
        environment = self._examination.environment
        left = [
            p for p in self._examination.load_problems if environment.lost_files.keys().isdisjoint(p.suspects)
        ]
        certain = [p for p in left if p.is_certain]
        likely = [p for p in left if not p.is_certain and p.suspects and p.kind != "symbol"]
        for problems in filter(None, (certain + likely, certain if likely else [])):
            if change := self.ask(partial(find_load_repair, environment=environment, problems=problems)):
                return problems, self._word("Install builds that fit each other", change)
        return [], ""

    def _word(self, lead: str, change: Change | None) -> str:
        if not change:
            return ""
        environment, host = self._examination.environment, self._examination.host
        if environment.history.client == "forgeline":
            lines = [f"This environment comes from a lock. Lock it again with {' '.join(change.install)}."]
        else:
            command = command_for(
                environment, host, install=change.install, remove=change.remove, channels=self._channels
            )
            if change.reinstall:
                again = reinstall_command(environment, host, change.reinstall, channels=self._channels)
                command += f" && {again}"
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
    def _alias(self) -> str:
        return self._solver.worker.call(Operations.default_alias)

    @cached_property
    def _channels(self) -> tuple[str, ...]:
        return channels_of(self._examination.environment, self._solver.worker.condarc, self._alias)

    @cached_property
    def _replacements(self) -> Replacements:
        condarc = self._solver.worker.condarc
        if not self._channels:
            raise ForgelineError("the environment does not say where its packages came from")
        if not condarc.offline and (silent := unreachable(self._channels, condarc, self._alias)):
            raise UnavailableError(f"no answer from {join_words(map(condarc.name, silent))}")
        return Replacements(self._examination, self._solver, self._channels)
