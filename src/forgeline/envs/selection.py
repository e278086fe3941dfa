"""Resolve a command's path and selection to the environments that it works on."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.conda.credentials import redact
from forgeline.envs.additions import Additions
from forgeline.envs.definition import EnvironmentDefinition, EnvironmentPaths, definition_of_variant
from forgeline.envs.environment_file import listed_platforms, read_environment_file
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, Selection, Variant, find_feedstock, load_matrix
from forgeline.feedstock.layout import VARIANT_FILES
from forgeline.feedstock.options import as_arguments
from forgeline.feedstock.render import render_recipe
from forgeline.feedstock.selection import require_variants
from forgeline.model.recipes import RECIPE_FILES
from forgeline.platforms import DEFAULT_PLATFORM, PLATFORMS, current_platform
from forgeline.util import files

ENVIRONMENT = "environment"
"""The id of the environment.yml at a feedstock's root."""

_SUFFIXES = (".yml", ".yaml")


@dataclass(frozen=True, kw_only=True)
class EnvironmentSelection:
    path: Path
    """A feedstock, an environment file, or a folder with an environment.yml and no recipe."""
    options: MatrixOptions
    selection: Selection
    additions: Additions

    @classmethod
    def of(
        cls,
        path: Path | str,
        options: MatrixOptions | None,
        selection: Selection | None,
        additions: Additions,
    ) -> "EnvironmentSelection":
        return cls(
            path=Path(path),
            options=options or MatrixOptions(),
            selection=selection or Selection(),
            additions=additions,
        )

    def definitions(self) -> list[EnvironmentDefinition]:
        """With no selection: the top recipe's variants, others that have a lock, and environment.yml."""
        return list(map(self.additions.applied, self._all()))

    def definition(self) -> EnvironmentDefinition:
        """The one selected environment. With no selection, a lone variant wins over environment.yml."""
        return self.additions.applied(self._one())

    def index_options(self) -> tuple[str, ...]:
        """The index options of an environment file's pip section. A lock does not record them."""
        file = self._environment_file_only()
        section = read_environment_file(file, self.options).pip if file else None
        return section.index_options if section else ()

    def _all(self) -> list[EnvironmentDefinition]:
        if file := self._environment_file_only():
            return self._for_each_platform(file)
        root, variants, file = self._selected()
        if not self._names_variants:
            variants = [variant for variant in variants if _is_locked_by_default(variant, root)] or variants
        return [
            *(definition_of_variant(variant, root) for variant in variants),
            *(self._for_each_platform(file) if file else ()),
        ]

    def _for_each_platform(self, file: Path) -> list[EnvironmentDefinition]:
        """One for each platform that the file lists, unless `--platform` names another machine's."""
        listed = listed_platforms(file) if self.options.platform == current_platform() else []
        return [
            read_environment_file(file, replace(self.options, platform=name))
            for name in listed or [self.options.platform]
        ]

    def _one(self) -> EnvironmentDefinition:
        if file := self._environment_file_only():
            return read_environment_file(file, self.options)
        if definition := self._named_in_full():
            return definition
        root, variants, file = self._selected()
        if file and not variants:
            return read_environment_file(file, self.options)
        if len(variants) > 1 or (file and self._names_variants):
            ids = [variant.id for variant in variants] + ([ENVIRONMENT] if file else [])
            raise InputError("this needs one variant", fix=f"Name one with --only: {', '.join(ids)}.")
        return definition_of_variant(variants[0], root)

    def location(self) -> EnvironmentPaths:
        """Where one environment is, without rendering any recipe if its id is given in full."""
        if file := self._environment_file_only():
            return EnvironmentPaths.of_file(file, self.options.platform)
        if id_ := self._sole_name:
            location = EnvironmentPaths(
                id=id_, root=find_feedstock(self.path).root, platform=self.options.platform
            )
            if location.lock_file.is_file():
                return location
        return self.definition().location

    def orphans(self, definitions: list[EnvironmentDefinition]) -> list[Path]:
        """Lock files that belong to no environment. Only known when the whole feedstock is selected."""
        if (
            self.selection != Selection()
            or self._environment_file_only()
            or self.options.platform != DEFAULT_PLATFORM
        ):
            return []
        root = definitions[0].location.root
        known = {definition.location.lock_file for definition in definitions}
        known |= {EnvironmentPaths.of_file(file, DEFAULT_PLATFORM).lock_file for file in root.glob("*.y*ml")}
        found = sorted(set((root / "locks").rglob("*.lock")) - known)
        return [path for path in found if path.stem.rpartition(".")[2] not in PLATFORMS]

    def how_to_lock(self, id_: str) -> str:
        """A fix with the command that writes one environment's lock."""
        words = [
            "forgeline",
            "env",
            "lock",
            *([files.display_path(self.path)] if self.path != Path() else []),
        ]
        words += [] if self._is_file else ["--only", id_]
        words += [word for spec in self.additions.specs for word in ("--with", spec)]
        words += ["--with-tests"] * bool(self.additions.tests)
        command = redact(shlex.join(words + as_arguments(self.options)))
        return f"To write the lock, run `{command}`, and commit the result."

    @property
    def _is_file(self) -> bool:
        """Whether the path itself is an environment file."""
        is_feedstock = self.path.name in (*RECIPE_FILES.values(), *VARIANT_FILES) or self.path.is_dir()
        return self.path.suffix in _SUFFIXES and not is_feedstock

    @property
    def _names_variants(self) -> bool:
        return bool(self.selection.only or self.selection.select)

    @property
    def _sole_name(self) -> str | None:
        """The `--only`, if it is all of the selection."""
        only = self.selection.only
        return only[0] if only and self.selection == Selection(only=only[0]) else None

    def _selected(self) -> tuple[Path, list[Variant], Path | None]:
        """The feedstock's root, and those of its variants and its environment.yml that are selected."""
        matrix = load_matrix(self.path, options=self.options)
        require_variants(matrix)
        root = matrix.feedstock.root
        file = _environment_file(root)
        ids = self.selection.among([v.id for v in matrix.variants] + ([ENVIRONMENT] if file else []))
        return root, [v for v in matrix.variants if v.id in ids], file if ENVIRONMENT in ids else None

    def _named_in_full(self) -> EnvironmentDefinition | None:
        """If `--only` is a full id, render just its recipe: every `env run` pays for rendering."""
        if not (id_ := self._sole_name):
            return None
        feedstock = find_feedstock(self.path, self.options.builder)
        recipes = {recipe.name: recipe for recipe in feedstock.recipes}
        recipe = recipes.get(id_.partition("/")[0]) or recipes.get("")
        variants = render_recipe(feedstock, recipe, self.options) if recipe else []
        return next(
            (definition_of_variant(variant, feedstock.root) for variant in variants if variant.id == id_),
            None,
        )

    def _environment_file_only(self) -> Path | None:
        """The environment file, if no recipe is involved."""
        if self._is_file:
            return self.path
        try:
            root = find_feedstock(self.path).root
        except InputError:
            if self.selection.only in ((), (ENVIRONMENT,)) and (file := _environment_file(self.path)):
                return file
            raise
        if self._sole_name != ENVIRONMENT:
            return None
        if (file := _environment_file(root)) is None:
            fix = "Write that file, or name a variant with --only."
            raise InputError("does not exist", file=files.display_path(root / "environment.yml"), fix=fix)
        return file


def _is_locked_by_default(variant: Variant, root: Path) -> bool:
    """Recipes in subfolders tend to need the top one built first, so they are locked on request only."""
    location = EnvironmentPaths(id=variant.id, root=root, platform=variant.platform)
    return not variant.recipe.name or location.lock_file.exists()


def _environment_file(folder: Path) -> Path | None:
    paths = (folder / f"{ENVIRONMENT}{suffix}" for suffix in _SUFFIXES)
    return next((path for path in paths if path.is_file()), None)
