"""Find the recipes and variant files of a feedstock."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.builders.protocol import Builder
from forgeline.builders.registry import BUILDERS
from forgeline.errors import InputError
from forgeline.model.recipes import RECIPE_FILES, BuilderName
from forgeline.platforms import PLATFORMS
from forgeline.util import files

VARIANT_FILES = tuple(
    dict.fromkeys(name for builder in BUILDERS.values() for name in builder.quirks.variant_files)
)
_RECIPE_FOLDERS = ("recipe", "conda.recipe", "conda-recipe", "recipes")
_NAME_ONE = "Name a feedstock, a recipe folder or a recipe file."


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    """The subfolder that holds it; empty for the top recipe."""
    file: Path
    builder: Builder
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
    """Find the feedstock, given its root, a recipe folder or a recipe file.

    recipe.yaml is preferred to meta.yaml. A `builder` is binding for the top recipe, and a preference for
    those in subfolders.
    """
    if not path.exists():
        raise InputError("does not exist", file=files.display_path(path), fix=_NAME_ONE)
    path = path.resolve()
    if path.is_file():
        path, builder = path.parent, _builder_of(path)
    top = _top_folder(path)
    root = top.parent if top.name in _RECIPE_FOLDERS else top
    if builder and builders_in(top) and builder not in builders_in(top):
        fix = "Leave out --builder, or add that file."
        raise InputError(
            f"has no {RECIPE_FILES[builder]} for {builder}", file=files.display_path(top), fix=fix
        )
    recipes = []
    for folder in (top, *_subfolders(top)):
        if offered := builders_in(folder):
            chosen = builder if builder and builder in offered else offered[0]
            recipes.append(_recipe(root, top, folder, chosen))
        elif folder == top:
            _refuse_misnamed_recipe(folder)
    if not recipes:
        raise InputError(
            "holds no recipe.yaml or meta.yaml, nor does its recipe/", file=path, fix=_no_recipe_advice(path)
        )
    return Feedstock(root=root, recipes=tuple(recipes))


def platform_of(ci_support_file: Path) -> str | None:
    return next(
        (name for name in PLATFORMS if f"{ci_support_file.stem}_".startswith(name.replace("-", "_") + "_")),
        None,
    )


def ci_names(ci_support_file: Path) -> tuple[str, ...]:
    """A configuration's names: its file's, and the short form that conda-smithy gives a long one."""
    name = ci_support_file.stem
    short = f"{name[:40]}_h{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return name, ci_support_file.name, f".ci_support/{ci_support_file.name}", short


def other_formats(feedstock: Feedstock, recipe: Recipe) -> list[Recipe]:
    """The recipes in the same folder that are for another builder."""
    top = recipe.folder.parent if recipe.name else recipe.folder
    recipes = (_recipe(feedstock.root, top, recipe.folder, builder) for builder in builders_in(recipe.folder))
    return [other for other in recipes if other.file != recipe.file]


def _recipe(root: Path, top: Path, folder: Path, builder: BuilderName) -> Recipe:
    return Recipe(
        name="" if folder == top else folder.name,
        file=folder / RECIPE_FILES[builder],
        builder=BUILDERS[builder],
        variant_files=_variant_files((root, top, folder), BUILDERS[builder].quirks.variant_files),
    )


def _builder_of(file: Path) -> BuilderName:
    for builder, name in RECIPE_FILES.items():
        if name == file.name:
            return builder
    fix = f"{_NAME_ONE} A variant file goes after -m."
    raise InputError("is neither a recipe.yaml nor a meta.yaml", file=files.display_path(file), fix=fix)


def _refuse_misnamed_recipe(folder: Path) -> None:
    """Without this error, the recipes in subfolders would be taken for the whole feedstock."""
    for path in sorted(folder.glob("*")):
        if (meant := path.name.lower().replace(".yml", ".yaml")) in RECIPE_FILES.values():
            fix = f"Make it a file named {meant}."
            raise InputError(
                "is not a recipe that a builder would find", file=files.display_path(path), fix=fix
            )


def _no_recipe_advice(folder: Path) -> str:
    if above := next((parent for parent in folder.parents if builders_in(_top_folder(parent))), None):
        shown = files.display_path(above)
        return f"There is a feedstock above it: run the command in {shown}, or name that folder."
    return f"{_NAME_ONE} `forgeline init` writes a recipe for a project that has none."


def _top_folder(path: Path) -> Path:
    if builders_in(path):
        return path
    return next((path / name for name in _RECIPE_FOLDERS if (path / name).is_dir()), path)


def builders_in(folder: Path) -> list[BuilderName]:
    return [builder for builder, name in RECIPE_FILES.items() if (folder / name).is_file()]


def _subfolders(top: Path) -> list[Path]:
    """A folder that merely has recipes somewhere below it, like a home folder, is not a feedstock."""
    if top.name not in _RECIPE_FOLDERS and not builders_in(top):
        return []
    return sorted(path for path in top.glob("[!.]*") if path.is_dir())


def _variant_files(folders: Iterable[Path], names: Sequence[str]) -> tuple[Path, ...]:
    paths = [folder / name for folder in folders for name in names]
    if broken := next((path for path in paths if path.is_symlink() and not path.exists()), None):
        message = f"is a link to {broken.readlink()}, which does not exist"
        raise InputError(
            message, file=files.display_path(broken), fix="Restore that file, or remove the link."
        )
    found = [path.resolve() for path in paths if path.is_file()]
    return tuple(reversed(dict.fromkeys(reversed(found))))
