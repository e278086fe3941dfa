"""Finding the recipes and variant files of a feedstock."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from forgeline.errors import InputError
from forgeline.util import files

BuilderName = Literal["rattler-build", "conda-build"]

RECIPE_FILES: dict[BuilderName, str] = {"rattler-build": "recipe.yaml", "conda-build": "meta.yaml"}
VARIANT_FILES = ("conda_build_config.yaml", "variants.yaml")
_RECIPE_FOLDERS = ("recipe", "conda.recipe", "conda-recipe", "recipes")
_NAME_ONE = "Name a feedstock, a recipe folder or a recipe file."


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    """The subfolder that holds it; empty for the top recipe."""
    file: Path
    builder: BuilderName
    variant_files: tuple[Path, ...]
    """The feedstock's own files that apply to it, the later winning."""

    @property
    def folder(self) -> Path:
        return self.file.parent


@dataclass(frozen=True, kw_only=True)
class Feedstock:
    root: Path
    recipes: tuple[Recipe, ...]
    """The top recipe, if there is one, and then those of its subfolders by name."""

    @property
    def ci_support(self) -> list[Path]:
        """The configurations that conda-smithy rendered, of all platforms."""
        return sorted((self.root / ".ci_support").glob("*.yaml"))


def find_feedstock(path: Path, builder: BuilderName | None = None) -> Feedstock:
    """The feedstock at its root, a recipe folder or a recipe file.

    recipe.yaml is preferred to meta.yaml. A `builder` is binding for the top recipe, and a preference for
    those in subfolders.
    """
    if not path.exists():
        raise InputError("does not exist", file=files.shown(path), fix=_NAME_ONE)
    path = path.resolve()
    if path.is_file():
        path, builder = path.parent, _builder_of(path)
    top = _top_folder(path)
    root = top.parent if top.name in _RECIPE_FOLDERS else top
    if builder and _builders(top) and builder not in _builders(top):
        fix = "Leave out --builder, or add that file."
        raise InputError(f"has no {RECIPE_FILES[builder]} for {builder}", file=files.shown(top), fix=fix)
    recipes = []
    for folder in (top, *_subfolders(top)):
        if offered := _builders(folder):
            chosen = builder if builder and builder in offered else offered[0]
            recipes.append(_recipe(root, top, folder, chosen))
        elif folder == top:
            _refuse_misnamed_recipe(folder)
    if not recipes:
        raise InputError("holds no recipe.yaml or meta.yaml, nor does recipe/", file=path, fix=_way_out(path))
    return Feedstock(root=root, recipes=tuple(recipes))


def with_builder(feedstock: Feedstock, recipe: Recipe, builder: BuilderName) -> Recipe:
    """The recipe of the same folder in that builder's format."""
    top = recipe.folder.parent if recipe.name else recipe.folder
    return _recipe(feedstock.root, top, recipe.folder, builder)


def _recipe(root: Path, top: Path, folder: Path, builder: BuilderName) -> Recipe:
    return Recipe(
        name="" if folder == top else folder.name,
        file=folder / RECIPE_FILES[builder],
        builder=builder,
        variant_files=_variant_files((root, top, folder), builder),
    )


def _builder_of(file: Path) -> BuilderName:
    for builder, name in RECIPE_FILES.items():
        if name == file.name:
            return builder
    fix = f"{_NAME_ONE} A variant file goes after -m."
    raise InputError("is neither a recipe.yaml nor a meta.yaml", file=files.shown(file), fix=fix)


def _refuse_misnamed_recipe(folder: Path) -> None:
    """Otherwise the recipes of the subfolders would pass for the whole feedstock."""
    for path in sorted(folder.glob("*")):
        if (meant := path.name.lower().replace(".yml", ".yaml")) in RECIPE_FILES.values():
            fix = f"Make it a file named {meant}."
            raise InputError("is not a recipe that a builder would find", file=files.shown(path), fix=fix)


def _way_out(folder: Path) -> str:
    if above := next((parent for parent in folder.parents if _builders(_top_folder(parent))), None):
        return f"There is a feedstock above it: run the command in {files.shown(above)}, or name that folder."
    return f"{_NAME_ONE} `forgeline init` writes a recipe for a CMake project."


def _top_folder(path: Path) -> Path:
    if _builders(path):
        return path
    return next((path / name for name in _RECIPE_FOLDERS if (path / name).is_dir()), path)


def _builders(folder: Path) -> list[BuilderName]:
    return [builder for builder, name in RECIPE_FILES.items() if (folder / name).is_file()]


def _subfolders(top: Path) -> list[Path]:
    """A folder that merely lies above some recipes, such as a home folder, is no feedstock."""
    if top.name not in _RECIPE_FOLDERS and not _builders(top):
        return []
    return sorted(path for path in top.glob("[!.]*") if path.is_dir())


def _variant_files(folders: Iterable[Path], builder: BuilderName) -> tuple[Path, ...]:
    names = VARIANT_FILES if builder == "rattler-build" else VARIANT_FILES[:1]
    paths = [folder / name for folder in folders for name in names]
    if broken := next((path for path in paths if path.is_symlink() and not path.exists()), None):
        message = f"is a link to {broken.readlink()}, which does not exist"
        raise InputError(message, file=files.shown(broken), fix="Restore that file, or remove the link.")
    found = [path.resolve() for path in paths if path.is_file()]
    return tuple(reversed(dict.fromkeys(reversed(found))))
