"""Parse the solver's error message, often a tree of a hundred lines, and reduce it to one sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from forgeline.model.solutions import DEFAULT_CHANNELS, SolveRequest, Unsolvable
from forgeline.model.specs import spec_name

_TREE = "│├└─ "
_PREAMBLE = "Cannot solve the request because of: "
_REQUIREMENT = re.compile(
    r"(.+?)(?:, which| (?=can)|, for which) ?(can be installed|cannot be|no candidates|conflicts with any)"
)
_DEAD_END = re.compile(r"─ (.+?),? (?:(for which no candidates were found)|which conflicts with)")
_ABSENT = re.compile(r"No candidates were found for (.+?)\.?$", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Cause:
    text: str
    specs: tuple[str, ...] = ()
    """The requirements involved, the likeliest to be at fault first."""
    absent: tuple[str, ...] = ()
    """The requirements that nothing provides."""


@dataclass(frozen=True, kw_only=True)
class DeadEnd:
    """A leaf of the solver's tree."""

    spec: str
    is_missing: bool
    """Whether nothing provides it. Otherwise it conflicts with another requirement."""


@dataclass(frozen=True, kw_only=True)
class _Requirement:
    """A requirement in the solver's tree."""

    chain: tuple[str, ...]
    """From the requested spec down to this requirement."""
    verdict: str
    is_constraint: bool

    @property
    def name(self) -> str:
        return spec_name(self.chain[-1])


def missing_specs(answer: Unsolvable) -> list[str]:
    """The requested specs that match nothing in the channels."""
    return [_without_wildcard(spec) for spec in _ABSENT.findall(answer.explanation)]


def dead_ends(answer: Unsolvable) -> list[DeadEnd]:
    """Every requirement at which the solver gave up, for the best candidates first."""
    return [
        DeadEnd(spec=_without_wildcard(spec), is_missing=bool(missing))
        for spec, missing in _DEAD_END.findall(answer.explanation)
    ]


def deepest_cause(answer: Unsolvable) -> str:
    """The last line of the solver's tree."""
    lines = [line.strip(_TREE) for line in answer.explanation.splitlines() if line.strip()]
    return lines[-1].removeprefix(_PREAMBLE).rstrip(".") if lines else ""


def explain_failure(answer: Unsolvable, request: SolveRequest) -> Cause:
    explanation = answer.explanation.removeprefix(_PREAMBLE)
    if absent := missing_specs(answer):
        return explain_absence(absent, request)
    tree = list(_parse_tree(explanation))
    if not (failed := _first_dead_end(tree)):
        return Cause(text=explanation.partition("\n")[0], specs=tuple(re.findall(r"^'(.+)'", explanation)))
    own = {record.name for record in request.unbuilt}
    subject, other = _describe(failed, own), _conflicting(failed, tree, request)
    if other:
        text = f"{subject}, which conflicts with {_describe(other, own, as_other=True)}"
    elif failed.verdict == "no candidates":
        text = f"{subject}, and {_describe_missing(failed.chain[-1], request, short=True)}"
    else:
        text = f"{subject}, which conflicts with the other requirements"
    text = text if len(failed.chain) > 1 else text.replace(", which", "", 1)
    lacking = failed.chain[-1:] if failed.verdict == "no candidates" and not other else ()
    return Cause(text=text, specs=(*failed.chain, *(other.chain if other else ())), absent=lacking)


def explain_absence(specs: Sequence[str], request: SolveRequest) -> Cause:
    text = "\n".join(_describe_missing(spec, request) for spec in specs)
    return Cause(text=text, specs=tuple(specs), absent=tuple(specs))


def fix_for(cause: Cause, request: SolveRequest, usual: str) -> str:
    """Extend a fix for a missing package. Users often expect `-c ./local` to keep conda-forge."""
    [default] = DEFAULT_CHANNELS
    own = {record.name for record in request.unbuilt}
    if all(name.startswith("__") or name in own for name in map(spec_name, cause.absent)):
        return usual
    if any(default in channel.split("/") for channel in request.channels):
        hint = "Check the spelling, and that this version exists."
    else:
        hint = f"Add `-c {default}`, which is the default only while no channel is named."
    return f"{hint} Otherwise, {usual[0].lower()}{usual[1:]}"


def _parse_tree(explanation: str) -> Iterator[_Requirement]:
    above: list[tuple[int, str]] = []
    is_constraint = False
    for line in explanation.splitlines():
        text = line.lstrip(_TREE)
        depth = len(line) - len(text)
        if found := _REQUIREMENT.match(text):
            above = [*(entry for entry in above if entry[0] < depth), (depth, _without_wildcard(found[1]))]
            yield _Requirement(
                chain=tuple(spec for _, spec in above), verdict=found[2], is_constraint=is_constraint
            )
        elif not depth:
            above = []
        is_constraint = text.endswith("would constrain") or (is_constraint and bool(found) and depth > 3)


def _first_dead_end(tree: Sequence[_Requirement]) -> _Requirement | None:
    """The tree lists the best candidates first, so this is why the newest version failed."""
    found = None
    for node in (node for node in tree if node.verdict != "can be installed"):
        if found and node.chain[:-1] != found.chain:
            break
        found = node
    return found


def _conflicting(
    failed: _Requirement, tree: Sequence[_Requirement], request: SolveRequest
) -> _Requirement | None:
    """Another requirement on the same package. The solver says "no candidates" for these too."""
    if failed.name.startswith("__"):
        return (
            None if failed.verdict == "no candidates" else _requested(_virtual_package(failed.name, request))
        )
    others = [*(_requested(_without_wildcard(spec)) for spec in request.specs)]
    others += [node for node in tree if failed.verdict != "no candidates"]
    return next(
        (node for node in others if node.name == failed.name and node.chain[-1] != failed.chain[-1]), None
    )


def _requested(spec: str) -> _Requirement:
    return _Requirement(chain=(spec,), verdict="", is_constraint=False)


def _describe(node: _Requirement, own: set[str], *, as_other: bool = False) -> str:
    """The feedstock's own packages appear by name only, so all variants get the same text."""
    *owners, spec = (spec_name(s) if spec_name(s) in own and s != node.chain[-1] else s for s in node.chain)
    if not owners:
        return spec
    if as_other:
        return f"{spec} (from {' -> '.join(owners)})"
    return f"{' -> '.join(owners)} {'allows only' if node.is_constraint else 'needs'} {spec}"


def _describe_missing(spec: str, request: SolveRequest, *, short: bool = False) -> str:
    name, what = spec_name(spec), "it" if short else spec
    if name.startswith("__"):
        has = f"the build machine has {_virtual_package(name, request)}"
        return has if short else f"{spec} is needed, and {has}"
    if builds := [f"{r.version} {r.build}" for r in request.unbuilt if r.name == name]:
        return f"nothing provides {what}: this variant has {name} {', '.join(builds)}"
    return f"nothing in {', '.join(request.channels)} provides {what}"


def _virtual_package(name: str, request: SolveRequest) -> str:
    has = (text.replace("=", " ") for text in request.virtual_packages if text.partition("=")[0] == name)
    return next(has, f"no {name}")


def _without_wildcard(spec: str) -> str:
    return spec.removesuffix(" *")
