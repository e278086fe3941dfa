"""The solver's account of a failure, often a tree of a hundred lines, cut down to a sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from forgeline.model.solutions import DEFAULT_CHANNELS, SolveRequest, Unsolvable
from forgeline.model.specs import spec_name

_PREAMBLE = "Cannot solve the request because of: "
_ABSENT = re.compile(r"No candidates were found for (.+?)\.?$", re.MULTILINE)
_REQUIREMENT = re.compile(
    r"(.+?)(?:, which| (?=can)|, for which) ?(can be installed|cannot be|no candidates|conflicts with any)"
)


@dataclass(frozen=True, kw_only=True)
class Cause:
    text: str
    specs: tuple[str, ...] = ()
    """The requirements involved, the likeliest to be at fault first."""
    absent: tuple[str, ...] = ()
    """The requirements that nothing provides."""


@dataclass(frozen=True, kw_only=True)
class _Need:
    """A requirement in the tree."""

    chain: tuple[str, ...]
    """From what was asked for down to this requirement."""
    verdict: str
    is_constraint: bool

    @property
    def name(self) -> str:
        return spec_name(self.chain[-1])


def cause_of(answer: Unsolvable, request: SolveRequest) -> Cause:
    explanation = answer.explanation.removeprefix(_PREAMBLE)
    if absent := [_short(spec) for spec in _ABSENT.findall(explanation)]:
        text = "\n".join(_missing(spec, request) for spec in absent)
        return Cause(text=text, specs=tuple(absent), absent=tuple(absent))
    needs = list(_needs(explanation))
    if not (failed := _first_dead_end(needs)):
        return Cause(text=explanation.partition("\n")[0], specs=tuple(re.findall(r"^'(.+)'", explanation)))
    own = {record.name for record in request.unbuilt}
    subject, rival = _told(failed, own), _rival(failed, needs, request)
    if rival:
        text = f"{subject}, which conflicts with {_told(rival, own, as_rival=True)}"
    elif failed.verdict == "no candidates":
        text = f"{subject}, and {_missing(failed.chain[-1], request, short=True)}"
    else:
        text = f"{subject}, which conflicts with the other requirements"
    text = text if len(failed.chain) > 1 else text.replace(", which", "", 1)
    lacking = failed.chain[-1:] if failed.verdict == "no candidates" and not rival else ()
    return Cause(text=text, specs=(*failed.chain, *(rival.chain if rival else ())), absent=lacking)


def fix_for(cause: Cause, request: SolveRequest, usual: str) -> str:
    """`-c ./local` replaces conda-forge, as in rattler-build, which is easily taken for adding to it."""
    [default] = DEFAULT_CHANNELS
    own = {record.name for record in request.unbuilt}
    if all(name.startswith("__") or name in own for name in map(spec_name, cause.absent)):
        return usual
    if any(default in channel.split("/") for channel in request.channels):
        hint = "Check the spelling, and that this version exists."
    else:
        hint = f"Add `-c {default}`, which is the default only while no channel is named."
    return f"{hint} Otherwise, {usual[0].lower()}{usual[1:]}"


def _needs(explanation: str) -> Iterator[_Need]:
    above: list[tuple[int, str]] = []
    is_constraint = False
    for line in explanation.splitlines():
        text = line.lstrip("│├└─ ")
        depth = len(line) - len(text)
        if found := _REQUIREMENT.match(text):
            above = [*(entry for entry in above if entry[0] < depth), (depth, _short(found[1]))]
            yield _Need(chain=tuple(spec for _, spec in above), verdict=found[2], is_constraint=is_constraint)
        elif not depth:
            above = []
        is_constraint = text.endswith("would constrain") or (is_constraint and bool(found) and depth > 3)


def _first_dead_end(needs: Sequence[_Need]) -> _Need | None:
    """The tree lists the best candidates first, so this is why the newest version failed."""
    found = None
    for need in (need for need in needs if need.verdict != "can be installed"):
        if found and need.chain[:-1] != found.chain:
            break
        found = need
    return found


def _rival(failed: _Need, needs: Sequence[_Need], request: SolveRequest) -> _Need | None:
    """What else speaks of that package. The solver calls it absent if a spec of the request rules it out."""
    if failed.name.startswith("__"):
        return None if failed.verdict == "no candidates" else _asked(_machine(failed.name, request))
    others = [*(_asked(_short(spec)) for spec in request.specs)]
    others += [need for need in needs if failed.verdict != "no candidates"]
    return next(
        (need for need in others if need.name == failed.name and need.chain[-1] != failed.chain[-1]), None
    )


def _asked(spec: str) -> _Need:
    return _Need(chain=(spec,), verdict="", is_constraint=False)


def _told(need: _Need, own: set[str], *, as_rival: bool = False) -> str:
    """The feedstock's own packages go by their names, so that one cause reads the same in all variants."""
    *owners, spec = (spec_name(s) if spec_name(s) in own and s != need.chain[-1] else s for s in need.chain)
    if not owners:
        return spec
    if as_rival:
        return f"{spec} (from {' -> '.join(owners)})"
    return f"{' -> '.join(owners)} {'allows only' if need.is_constraint else 'needs'} {spec}"


def _missing(spec: str, request: SolveRequest, *, short: bool = False) -> str:
    name, what = spec_name(spec), "it" if short else spec
    if name.startswith("__"):
        return (
            f"{'the' if short else f'{spec} is needed, and the'} build machine has {_machine(name, request)}"
        )
    if builds := [f"{r.version} {r.build}" for r in request.unbuilt if r.name == name]:
        return f"nothing provides {what}: this variant has {name} {', '.join(builds)}"
    return f"nothing in {', '.join(request.channels)} provides {what}"


def _machine(name: str, request: SolveRequest) -> str:
    has = (text.replace("=", " ") for text in request.virtual_packages if text.partition("=")[0] == name)
    return next(has, f"no {name}")


def _short(spec: str) -> str:
    return spec.removesuffix(" *")
