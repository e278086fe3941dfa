"""What a match spec says, as far as the rules need it. Matching itself is the solver's job."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from forgeline.cuda import Version

_CLAUSE = re.compile(r"(>=|<=|==|!=|~=|[<>=])?(\d{1,4})(?:\.(\d{1,4}))?(.*)", re.ASCII)
_OPERATOR = re.compile(r"\s*([,|])\s*|([<>=~])\s+")
MAX_MAJOR = 99


class _Package(Protocol):
    @property
    def depends(self) -> Sequence[str]: ...
    @property
    def constrains(self) -> Sequence[str]: ...


def spec_name(spec: str) -> str:
    """The name of the package that a match spec asks for."""
    return re.split(r"[\s=<>!~\[(]", spec.rpartition("::")[2].strip(), maxsplit=1)[0].lower()


def parts(spec: str) -> tuple[str, str, str]:
    """Name, version and build; `*` for what is left open."""
    name = spec_name(spec)
    rest = _OPERATOR.sub(r"\1\2", spec.rpartition("::")[2].strip()[len(name) :].partition("[")[0])
    version, build, *_ = [*re.sub(r"(?<=[\w*])=", " ", rest).split(), "*", "*"]
    return name, version, build


def build_of(spec: str) -> str:
    """`*mkl` for `libblas * *mkl`. Empty where any build will do."""
    return "" if (build := parts(spec)[2]) == "*" else build


def specs_on(package: _Package, names: Collection[str]) -> list[str]:
    """Its dependencies and constraints on any of these packages."""
    return [spec for spec in (*package.depends, *package.constrains) if spec_name(spec) in names]


def floor_of(package: _Package, *names: str) -> Version | None:
    return common_floor(specs_on(package, names))


def common_floor(specs: Iterable[str]) -> Version | None:
    """The lowest version that all the specs admit, if they set a bound."""
    return max(filter(None, map(_floor, specs)), default=None)


def _floor(spec: str) -> Version | None:
    floors = [max(filter(None, map(_clause_floor, clauses)), default=None) for clauses in _alternatives(spec)]
    return min(filter(None, floors)) if all(floors) else None


def _clause_floor(clause: str) -> Version | None:
    found = _CLAUSE.fullmatch(clause)
    return Version(int(found[2]), int(found[3] or 0)) if found and found[1] not in ("<", "<=", "!=") else None


def _alternatives(spec: str) -> list[list[str]]:
    return [either.split(",") for either in parts(spec)[1].split("|")]


def named(specs: Iterable[str], pattern: str) -> list[str]:
    return [spec for spec in specs if re.fullmatch(pattern, spec_name(spec))]


def majors_of_spec(spec: str) -> set[int]:
    """Every major version that the spec may allow."""
    alternatives = (map(_clause_majors, clauses) for clauses in _alternatives(spec))
    return {major for clauses in alternatives for major in set.intersection(*clauses)}


def _clause_majors(clause: str) -> set[int]:
    if not (found := _CLAUSE.fullmatch(clause)) or found[1] == "!=":
        return set(range(MAX_MAJOR + 1))
    major = int(found[2])
    match found[1]:
        case ">" | ">=":
            return set(range(major, MAX_MAJOR + 1))
        case "<" if re.fullmatch(r"\d+(\.0)*(\.?a0)?", clause[1:]):
            return set(range(major))
        case "<" | "<=":
            return set(range(major + 1))
    return {major}


def fixed_version(spec: str) -> str | None:
    """The version, as `12.8` or `14`, of a spec that names one and not a range."""
    found = re.fullmatch(r"=*(\d{1,4}(\.\d{1,4})?)(\.\d+)*(\.?\*)?", parts(spec)[1])
    return found[1] if found else None


def newest_allowed(spec: str) -> Version | None:
    """The major and minor version above which the spec allows nothing, where it plainly names them."""
    found = re.fullmatch(r"(?:>=?[\w.]+,)?(?:<=|=*)(\d{1,4}\.\d{1,4})(\.\d+)*(\.?\*)?", parts(spec)[1])
    return Version.parse(found[1]) if found else None


def normal(spec: str) -> str:
    """One spelling for the specs that the two builders write differently."""
    if "[" in spec or "::" in spec:
        return " ".join(spec.split())
    name, version, build = parts(spec)
    version = re.sub(r"^=([\w.]*\w)$|^=?([\w.]*\w)\.?\*$", r"\1\2.*", version)
    version = re.sub(r"^(?=\d[\w.]*$)", "==", re.sub(r"(\.0)*\.?a0\b", "", version)).replace("=*", "*")
    return " ".join([name, version, build]).removesuffix(" *").removesuffix(" *")
