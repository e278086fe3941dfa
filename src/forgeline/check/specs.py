"""What a match spec says about versions, as far as the rules need it. Matching itself is the solver's job."""

import re
from collections.abc import Iterable

from forgeline.cuda import Version
from forgeline.engines.solver import spec_name

_CLAUSE = re.compile(r"(>=|<=|==|!=|~=|[<>=])?(\d{1,4})(?:\.(\d{1,4}))?(.*)")
_OPERATOR = re.compile(r"\s*([,|])\s*|([<>=~])\s+")
MAX_MAJOR = 99


def parts(spec: str) -> tuple[str, str, str]:
    """Name, version and build; `*` for what is left open."""
    name = spec_name(spec)
    rest = _OPERATOR.sub(r"\1\2", spec.rpartition("::")[2].strip()[len(name) :].partition("[")[0])
    version, build, *_ = [*re.sub(r"(?<=[\w*])=", " ", rest).split(), "*", "*"]
    return name, version, build


def named(specs: Iterable[str], pattern: str) -> list[str]:
    return [spec for spec in specs if re.fullmatch(pattern, spec_name(spec))]


def majors(spec: str) -> set[int]:
    """Every major version that the spec may allow."""
    alternatives = (map(_clause_majors, either.split(",")) for either in parts(spec)[1].split("|"))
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
