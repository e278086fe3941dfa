"""The options of `forgeline import`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from forgeline.errors import InputError
from forgeline.scaffold.axes import blas_axis, cuda_axis
from forgeline.scaffold.project import DEFAULT_BLAS
from forgeline.scaffold.windows import validate_recipe_platform
from forgeline.vsimport import external_libraries


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The user's options. An empty one takes its value from the project."""

    properties: Mapping[str, str] = field(default_factory=dict)
    with_libraries: Sequence[str] = ()
    without_libraries: Sequence[str] = ()
    configurations: Sequence[str] = ()
    """The configurations to prefer when several have the same variant and build type."""
    cuda: Sequence[str] = ()
    blas: Sequence[str] = ()
    name: str = ""
    version: str = ""
    platforms: Sequence[str] = ()
    """Beside linux-64."""

    def __post_init__(self) -> None:
        for platform in self.platforms:
            validate_recipe_platform(platform)

    @property
    def excluded(self) -> frozenset[str]:
        """The names of the libraries to leave out. Excluding one BLAS vendor selects the other."""
        without = [name for name in self.without_libraries if name.lower() not in DEFAULT_BLAS]
        names = {library.name for library in external_libraries.by_names(without)}
        if both := names & {library.name for library in external_libraries.by_names(self.with_libraries)}:
            raise InputError(
                f"{min(both)} is asked for both --with and --without", fix="Drop one of the two."
            )
        if self.cuda and not cuda_axis(self.cuda):
            names.add("cuda")
        if set(DEFAULT_BLAS) <= set(map(str.lower, self.without_libraries)):
            names.add("blas")
        return frozenset(names)

    @property
    def blas_vendors(self) -> tuple[str, ...]:
        """The BLAS vendors that the options select. Empty if the sources decide."""
        asked = [name for name in self.with_libraries if name.lower() in DEFAULT_BLAS]
        remaining = [name for name in DEFAULT_BLAS if name not in map(str.lower, self.without_libraries)]
        return blas_axis(self.blas or asked or (remaining if len(remaining) == 1 else ()))

    @property
    def preferred(self) -> list[str]:
        """The configurations named by `--configuration` or, as in MSBuild, by `-p Configuration=NAME`."""
        given = (value for name, value in self.properties.items() if name.lower() == "configuration")
        return [*self.configurations, *given]
