"""Which environments a command is about."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from forgeline import files
from forgeline.envs.definition import Definition, Place, lock_suffix, of_variant
from forgeline.envs.environment_file import place_of, read_environment_file
from forgeline.errors import InputError
from forgeline.feedstock import (
    Feedstock,
    MatrixOptions,
    Selection,
    Variant,
    find_feedstock,
    load_matrix,
    one_variant,
)
from forgeline.feedstock.render import render_recipe

ENVIRONMENT = "environment"
"""The id of the environment.yml at a feedstock's root."""

_SUFFIXES = (".yml", ".yaml")
_RECIPES = ("recipe.yaml", "meta.yaml")


@dataclass(frozen=True, kw_only=True)
class Target:
    path: Path = Path()
    """A feedstock, an environment file, or a folder with an environment.yml and no recipe."""
    selection: Selection = field(default_factory=Selection)
    options: MatrixOptions = field(default_factory=MatrixOptions)

    def definitions(self) -> list[Definition]:
        """With no selection: the top recipe's variants, others that have a lock, and environment.yml."""
        if file := self._file_alone():
            return [read_environment_file(file, self.options)]
        matrix = load_matrix(self.path, self.options)
        root, selection = matrix.feedstock.root, self.selection
        file = _environment_file(root)
        if not (selection.only or selection.select):
            variants = [variant for variant in selection.apply(matrix) if self._is_usual(variant, root)]
            variants = variants or list(selection.apply(matrix))
        else:
            others = tuple(name for name in selection.only if not (file and name == ENVIRONMENT))
            variants = list(replace(selection, only=others).apply(matrix))
            file = file if ENVIRONMENT in selection.only else None
        wanted = file and ENVIRONMENT not in selection.skip
        beside = [read_environment_file(file, self.options)] if file and wanted else []
        return [*(of_variant(variant, root) for variant in variants), *beside]

    def definition(self) -> Definition:
        """For the commands that work on one environment."""
        if file := self._file_alone():
            return read_environment_file(file, self.options)
        feedstock = find_feedstock(self.path, self.options.builder)
        variant = self._named_in_full(feedstock)
        variant = variant or one_variant(load_matrix(self.path, self.options), self.selection)
        return of_variant(variant, feedstock.root)

    def place(self) -> Place:
        """Where one environment is, without rendering any recipe if its id is given in full."""
        if file := self._file_alone():
            return place_of(file, self.options.platform)
        if len(self.selection.only) == 1:
            root = find_feedstock(self.path).root
            place = Place(id=self.selection.only[0], root=root, platform=self.options.platform)
            if place.lock_file.is_file():
                return place
        return self.definition().place

    def orphans(self, definitions: list[Definition]) -> list[Path]:
        """Lock files that belong to nothing. Only a look at a whole feedstock can tell."""
        if self.selection != Selection() or self._file_alone() or self.options.platform != "linux-64":
            return []
        root = definitions[0].place.root
        known = {definition.place.lock_file for definition in definitions}
        known |= {place_of(file, "linux-64").lock_file for file in root.glob("*.y*ml")}
        others = [lock_suffix(f"{system}-*") for system in ("linux", "osx", "win")]
        found = sorted(set((root / "locks").rglob("*.lock")) - known)
        return [path for path in found if not any(path.match(f"*{suffix}") for suffix in others)]

    def _named_in_full(self, feedstock: Feedstock) -> Variant | None:
        """Each `env run` pays for rendering, and an id tells which one recipe needs it."""
        if len(self.selection.only) != 1 or self.selection != Selection(only=self.selection.only):
            return None
        [id_] = self.selection.only
        recipes = {recipe.name: recipe for recipe in feedstock.recipes}
        recipe = recipes.get(id_.partition("/")[0]) or recipes.get("")
        variants = render_recipe(feedstock, recipe, self.options) if recipe else []
        return next((variant for variant in variants if variant.id == id_), None)

    def _is_usual(self, variant: Variant, root: Path) -> bool:
        """Recipes in subfolders tend to need the top one built first, so they are locked on request only."""
        place = Place(id=variant.id, root=root, platform=variant.platform)
        return not variant.recipe.name or place.lock_file.exists()

    def _file_alone(self) -> Path | None:
        if self.path.suffix in _SUFFIXES and self.path.name not in _RECIPES and not self.path.is_dir():
            return self.path
        try:
            root = find_feedstock(self.path).root
        except InputError:
            if self.selection.only in ((), (ENVIRONMENT,)) and (file := _environment_file(self.path)):
                return file
            raise
        if self.selection.only != (ENVIRONMENT,) or self.selection.select:
            return None
        if (file := _environment_file(root)) is None:
            raise InputError("does not exist", file=files.shown(root / "environment.yml"))
        return file


def _environment_file(folder: Path) -> Path | None:
    paths = (folder / f"{ENVIRONMENT}{suffix}" for suffix in _SUFFIXES)
    return next((path for path in paths if path.is_file()), None)
