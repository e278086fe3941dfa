"""Follows the paths through a script. Where they meet again, only what is true on all of them is kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from forgeline.check.shell.variables import Variables, joined
from forgeline.util.truth import Truth

Run = Callable[[], Truth]


@dataclass(frozen=True)
class State:
    """What is known at one point of a script, and the undecided conditions under which it is reached."""

    variables: Variables
    guards: tuple[str, ...] = ()

    def fork(self, *guards: str) -> "State":
        return State(dict(self.variables), (*self.guards, *guards))


@dataclass(frozen=True)
class _Jump:
    """A path that has left by `break`, `continue`, `return` or `exit`, and has not arrived yet."""

    kind: str
    loops: int
    """How many loops it has still to leave."""
    state: State


class ControlFlow:
    def __init__(self, variables: Variables) -> None:
        self.state: State | None = State(variables)
        """None in code that is certainly not reached."""
        self._jumps: list[_Jump] = []

    def jump(self, kind: str, loops: int = 1) -> None:
        self._jumps += [_Jump(kind, loops, self.state)] if self.state else []
        self.state = None

    def branch(self, truth: Truth, condition: str, then: Run, otherwise: Run) -> Truth:
        if truth is not None or not (start := self.state):
            return then() if truth else otherwise()
        pending, ends, truths = len(self._jumps), [], set()
        for run in (then, otherwise):
            self.state = start.fork(condition)
            truths.add(run())
            ends.append(self.state)
        self._join_paths(ends, start, pending)
        return truths.pop() if len(truths) == 1 else None

    def scope(self, run: Run, *kinds: str) -> Truth:
        """Run a loop, its body, a function or a script. The jumps of these kinds arrive at its end."""
        if not (start := self.state):
            return None
        pending, truth, arrived, passing = len(self._jumps), run(), [], []
        for jump in self._jumps[pending:]:
            if jump.kind in kinds and jump.loops == 1:
                arrived.append(jump.state)
            else:
                leaves_a_loop = "break" in kinds and jump.loops > 1
                passing.append(replace(jump, loops=jump.loops - leaves_a_loop))
        self._jumps[pending:] = passing
        self._join_paths([self.state, *arrived], start, pending)
        return None if arrived else truth

    def repeat(self, condition: str, parts: Sequence[Run]) -> None:
        """Run the parts of a loop any number of times: over and over, until nothing more becomes unknown."""
        if not (start := self.state):
            return
        pending, variables, before = len(self._jumps), start.variables, None
        while variables != before:
            del self._jumps[pending:]
            self.state, before = State(dict(variables), (*start.guards, condition)), variables
            for part in parts:
                part()
                variables = joined(variables, self.state.variables) if self.state else variables
        self._join_paths([State(variables)], start, pending)

    @contextmanager
    def subshell(self, state: State) -> Iterator[Callable[[], bool]]:
        """Discard the block's state and jumps at its end. Yields a test of whether it has jumped."""
        outer, pending, self.state = self.state, len(self._jumps), state
        yield lambda: len(self._jumps) > pending
        del self._jumps[pending:]
        self.state = outer

    def _join_paths(self, ends: Iterable[State | None], start: State, pending: int) -> None:
        """What follows a jump that is still under way runs only under the conditions that decided it."""
        decided = (
            guard for jump in self._jumps[pending:] for guard in jump.state.guards[len(start.guards) :]
        )
        variables = None
        for end in filter(None, ends):
            variables = end.variables if variables is None else joined(variables, end.variables)
        self.state = None if variables is None else State(variables, (*start.guards, *dict.fromkeys(decided)))
