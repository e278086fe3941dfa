"""The outputs of a rendered recipe, in the same form for both builders."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name

_BUILD_TOOL = re.compile(
    r"(gcc|gxx|gfortran|binutils|clang|clangxx|sysroot|m2w64-sysroot|cuda-nvcc)_\w+-\w+|cmake|make|ninja|meson"
    r"|pkg-config|pkgconf|jq|bash|coreutils|diffutils|grep|sed"
)

Scalar = str | int | bool
"""A variant value with the type that the builder gives it. The type affects a package's hash."""

VariantConfig = Mapping[str, object]
"""A variant file's content, with no selectors left in it."""


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True, kw_only=True)
class DynamicPin:
    """`pin_compatible` or `pin_subpackage`: a spec that follows from another package's version."""

    name: str
    lower: str | None = None
    upper: str | None = None
    """Each bound is a version, or a pattern such as `x.x`."""
    exact: bool = False
    build: str | None = None

    def spec(self, version: str, build: str) -> str:
        if self.exact:
            return f"{self.name} =={version} {build}"
        bounds = []
        if self.lower:
            bounds.append(f">={'.'.join(_leading_parts(version, self.lower))}")
        if self.upper:
            bounds.append(f"<{_next_version(version, self.upper) if _is_pattern(self.upper) else self.upper}")
        return f"{self.name} {','.join(bounds) or '*'} {self.build or ''}".rstrip()


def _is_pattern(bound: str) -> bool:
    return set(bound) <= set("x.")


def _leading_parts(version: str, bound: str) -> list[str]:
    return version.partition("+")[0].split(".")[: bound.count("x")] if _is_pattern(bound) else [bound]


def _next_version(version: str, pattern: str) -> str:
    *head, last = (_leading_parts(version, pattern) + ["0"] * pattern.count("x"))[: pattern.count("x")]
    last = re.sub(r"(\d+)(\D\w*)?$", lambda found: f"{int(found[1]) + 1}{'a' if found[2] else '.0a0'}", last)
    return ".".join([*head, last])


@dataclass(frozen=True, kw_only=True)
class Requirements:
    """Match specs, before any run_exports. The variant's pins are applied to `build` and `host`."""

    build: tuple[str, ...] = ()
    host: tuple[str, ...] = ()
    run: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    compatible: tuple[DynamicPin, ...] = ()
    """`pin_compatible` requirements, which depend on the solved host environment."""
    run_exports: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By kind, spelt as in run_exports.json: weak, strong, noarch, weak_constrains, strong_constrains."""
    ignore_run_exports: tuple[str, ...] = ()
    ignore_run_exports_from: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TestRequirements:
    """What one test needs besides the package. `build` is a separate environment."""

    __test__ = False

    run: tuple[str, ...] = ()
    build: tuple[str, ...] = ()

    def when_emulated(self) -> "TestRequirements":
        """Move compilers and build tools from `run` to `build`, so that they run natively."""
        tools = tuple(spec for spec in self.run if _BUILD_TOOL.fullmatch(spec_name(spec)))
        return TestRequirements(run=tuple(s for s in self.run if s not in tools), build=self.build + tools)


@dataclass(frozen=True, kw_only=True)
class BuildScript:
    text: str = ""
    file: str = ""
    """Used instead of `text`: a path relative to the recipe. A default script may not exist."""
    is_bash: bool = True
    env: Mapping[str, str] = field(default_factory=dict)
    exported_keys: Mapping[str, str] | None = field(default=None, compare=False)
    """The variant keys that it sees, where the renderer knows them. Else ask `Builder.script_variables`."""


@dataclass(frozen=True, kw_only=True)
class Output:
    """One package of a rendered recipe, or one of the other `parts` that it is built from."""

    name: str
    version: str
    build: str
    build_number: int
    subdir: str
    noarch: str = ""
    track_features: tuple[str, ...] = ()
    config: Mapping[str, str] = field(default_factory=dict)
    """The variant keys that this output uses, also through its staging output or an exact pin."""
    requirements: Requirements = field(default_factory=Requirements)
    tests: tuple[TestRequirements, ...] = ()
    scripts: tuple[BuildScript, ...] = field(default=(), repr=False)
    shared_build: "Output | None" = field(default=None, repr=False)
    """The top-level build of a multi-output meta.yaml, if that is not a package itself."""
    staging: "Output | None" = field(default=None, repr=False)
    """The staging output (CEP 41) that it inherits from. That has a name, but no version or build string."""
    inherits_run_exports: bool = False
    """Whether it also gets the run_exports of the staging output's requirements."""
    lost_keys: tuple[str, ...] = ()
    """The keys of `config` that the builder leaves out of the hash, as only the staging output uses them."""
    recipe: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The whole rendered recipe, in the builder's own layout."""

    @property
    def parts(self) -> tuple["Output", ...]:
        """Everything that is built for this package, itself last. Each part has its own environments."""
        return tuple(part for part in (self.shared_build, self.staging, self) if part)

    @property
    def is_staging(self) -> bool:
        return not self.version

    @property
    def stem(self) -> str:
        """The file name without its extension."""
        return f"{self.name}-{self.version}-{self.build}"

    @property
    def record(self) -> PackageRecord:
        """The package's record before solving, so without what run_exports would add."""
        return PackageRecord(
            name=self.name,
            version=self.version,
            build=self.build,
            build_number=self.build_number,
            subdir=self.subdir,
            depends=self.requirements.run,
            constrains=self.requirements.constraints,
            track_features=self.track_features,
            noarch=self.noarch,
        )


def normalize_key(key: str) -> str:
    """The builders treat `-`, `.` and `_` in a variant key as the same character."""
    return re.sub(r"[-.]", "_", key)


def apply_pin(spec: str, config: Mapping[str, str]) -> str:
    """Give a build or host requirement that is a bare name its version from the variant."""
    if (value := config.get(normalize_key(spec))) is None:
        return spec
    return f"{spec} {value}.*" if re.fullmatch(r"[\w.]+", value) else f"{spec} {value}"
