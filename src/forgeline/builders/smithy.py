"""Run conda-smithy offline. It deletes and overwrites files, so it only ever runs on a copy."""

import json
import logging
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from forgeline.builders import migration_files, tools
from forgeline.builders.render_cache import cached_json
from forgeline.errors import InputError, UnavailableError
from forgeline.model.recipes import RECIPE_FILES
from forgeline.util import files, process
from forgeline.util.yaml_files import read_typed

SETTINGS = "conda-forge.yml"

_DRIVER = Path(__file__).with_name("smithy_driver.py")
_BUILD_TOOLS = {file: name for name, file in RECIPE_FILES.items()}

# Global pins with several values that few recipes use, and that conda-smithy has no use for itself.
_COSTLY_PINS = ("libarrow", "nodejs", "r_base", "root_base")
# Its command line prints lints and hints as prose, with no way to tell where one ends.
_LINT = (
    "import json, sys; from conda_smithy.lint_recipe import main; "
    "print(json.dumps(main(sys.argv[1], return_hints=True), default=str))"
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LintResult:
    lints: tuple[str, ...]
    """Problems for which conda-forge would reject the recipe."""
    hints: tuple[str, ...]


def lint(recipe_file: Path, variant_files: Sequence[Path], root: Path) -> LintResult:
    """Lint a recipe with the conda-forge.yml in `root`. The lints that need GitHub are left out."""
    with tempfile.TemporaryDirectory(prefix="forgeline-lint-") as scratch:
        copy = Path(scratch)
        copy_feedstock(recipe_file, variant_files, root, copy)
        output = _run("python", ["-c", _LINT, copy / "recipe"], copy, recipe_file)
    lints, hints = json.loads(output.splitlines()[-1])
    return LintResult(lints=tuple(lints), hints=tuple(hints))


def copy_feedstock(recipe_file: Path, variant_files: Sequence[Path], root: Path, copy: Path) -> None:
    """Copy one recipe into the layout that conda-smithy expects: no links, and the pins beside it."""

    def others(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [path.name for path in paths if path != recipe_file and _is_foreign(path, copy)]

    shutil.copytree(recipe_file.parent, copy / "recipe", ignore=others, copy_function=shutil.copy)
    for path in variant_files:
        if sum(other.name == path.name for other in variant_files) > 1:
            fix = "Join them in the recipe's folder."
            raise InputError(
                f"conda-smithy reads one {path.name}, and there are more",
                fix=fix,
                file=files.display_path(path),
            )
        files.write_text(copy / "recipe" / path.name, files.read_text(path))
    files.write_text(copy / "recipe" / recipe_file.name, files.read_text(recipe_file))
    if (migrations := root / migration_files.FOLDER).is_dir():
        shutil.copytree(migrations, copy / migration_files.FOLDER, dirs_exist_ok=True)
    files.write_text(copy / SETTINGS, _settings_for(recipe_file, root / SETTINGS))


def rerender(copy: Path, recipe_file: Path) -> None:
    """Render the CI files of a folder that `copy_feedstock` made from `recipe_file`."""
    with _global_pins_for(copy) as pins, _dummy_azure_id(copy / SETTINGS):
        arguments = ["rerender", "--feedstock_directory", str(copy), "--no-check-uptodate", "-e", str(pins)]
        _run("conda-smithy", arguments, copy, recipe_file)


def apply_migrations(
    pins: Mapping[str, object], migrations: Sequence[Path], *, platform: str, environ: Mapping[str, str]
) -> dict[str, Any]:
    """The pins with the migrations applied, in the order of their timestamps. Selectors see `environ`."""
    texts = {path.name: files.read_text(path) for path in migrations}
    variables = {
        name: environ[name] for name in sorted({*re.findall(r"\w+", " ".join(texts.values()))} & {*environ})
    }

    def run() -> Any:
        with tempfile.TemporaryDirectory(prefix="forgeline-migrations-") as name:
            for file, text in texts.items():
                files.write_text(Path(name, "migrations", file), text)
            request = {
                "pins": pins,
                "platform": platform,
                "migrations": [f"migrations/{file}" for file in texts],
            }
            files.write_text(Path(name, "request.json"), json.dumps(request))
            output = _run("python", ["-I", _DRIVER, "request.json"], Path(name), migrations[-1], variables)
        return json.loads(output.rpartition("\n")[2])

    program = tools.executable("conda-smithy", "python")
    return dict(cached_json(run, [pins, texts, platform, variables, program, files.sha256(_DRIVER)]))


def narrow_pins(pins: str, recipe_text: str) -> str:
    """The global pins, with one value for each costly pin that the recipe never names.

    conda-build multiplies out every axis before it asks which are used. These make that 48 times the work.
    """
    words = recipe_text.lower().replace("-", "_")
    zipped = yaml.load(pins, yaml.BaseLoader).get("zip_keys", [])
    groups = (next((group for group in zipped if key in group), [key]) for key in _COSTLY_PINS)
    unused = (key for group in groups if not any(key in words for key in group) for key in group)
    # Where a key is written twice, the later holds.
    return pins + "".join(f'\n{key}:\n  - "0"\n' for key in unused)


@contextmanager
def _global_pins_for(copy: Path) -> Iterator[Path]:
    """conda-smithy deletes a migration that is not beside the pins, so those that are newer are put there."""
    migrations = migration_files.in_feedstock(copy)
    paths = (*(copy / "recipe").glob("*"), *(one.path for one in migrations))
    texts = (files.decode(path.read_bytes()) for path in paths if path.is_file())
    with tempfile.TemporaryDirectory(prefix="forgeline-pins-") as scratch:
        path = Path(scratch, "conda_build_config.yaml")
        files.write_text(path, narrow_pins(files.read_text(tools.global_pins()), "\n".join(texts)))
        if migrations and migration_files.global_folder().is_dir():
            beside = shutil.copytree(
                migration_files.global_folder(), Path(scratch, migration_files.GLOBAL_FOLDER)
            )
            for one in migration_files.newer_than_global_pins(migrations):
                files.write_text(beside / one.path.name, files.read_text(one.path))
        yield path


def _is_foreign(path: Path, copy: Path) -> bool:
    is_recipe = path.name in _BUILD_TOOLS or any((path / name).is_file() for name in _BUILD_TOOLS)
    return (
        is_recipe or path.name == ".git" or not path.exists() or copy.resolve().is_relative_to(path.resolve())
    )


def _settings_for(recipe_file: Path, path: Path) -> str:
    """The user's conda-forge.yml, unchanged unless it names another builder or recipe folder."""
    settings = _read_settings(path) if path.is_file() else {}
    tool = _BUILD_TOOLS[recipe_file.name]
    named = "rattler-build" if settings.get("conda_build_tool") == "rattler-build" else "conda-build"
    if settings and named == tool and "recipe_dir" not in settings:
        return files.read_text(path)
    settings.pop("recipe_dir", None)
    return yaml.safe_dump(settings | {"conda_build_tool": tool})


def _read_settings(path: Path) -> dict[str, Any]:
    settings = read_typed(path) or {}
    if not isinstance(settings, dict):
        fix = "Write one `key: value` a line, such as `conda_build_tool: rattler-build`."
        raise InputError("must hold keys and their values", fix=fix, file=files.display_path(path))
    return settings


@contextmanager
def _dummy_azure_id(path: Path) -> Iterator[None]:
    """Without a build id, which only the README's badges use, conda-smithy asks Azure for one."""
    text, settings = files.read_text(path), _read_settings(path)
    known = re.search(r"definitionId=(\d+)", files.read_text_or_empty(path.with_name("README.md")))
    if isinstance(azure := settings.get("azure") or {}, dict):
        build_id = int(known[1]) if known else 1
        files.write_text(path, yaml.safe_dump(settings | {"azure": {"build_id": build_id} | azure}))
    yield
    files.write_text(path, text)


def _run(
    program: str, arguments: process.Argv, copy: Path, file: Path, variables: Mapping[str, str] | None = None
) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as schema:
        schema.write("{}")  # replaces the schema of the `bot` settings, which would be downloaded
        schema.flush()
        environment = tools.environment("conda-smithy") | {
            "CONDA_SMITHY_BOT_SCHEMA_URI": f"file://{schema.name}",
            "CONDA_OFFLINE": "true",
            **(variables or {}),
        }
        done = process.run([tools.executable("conda-smithy", program), *arguments], cwd=copy, env=environment)
    _log.debug("%s", done.stderr)
    if done.status < 0:
        fix = "Check this machine's limits on memory and CPU time. A recipe.yaml needs less than a meta.yaml."
        raise UnavailableError(f"conda-smithy was killed by signal {-done.status}", fix=fix)
    if done.status:
        cause = "\n".join(done.stderr.strip().splitlines()[-3:]).replace(f"{copy}/", "")
        fix = f"Correct the recipe, its pins or {SETTINGS}. --verbose shows all of conda-smithy's output."
        raise InputError(f"conda-smithy failed:\n{cause}", fix=fix, file=files.display_path(file))
    return done.stdout
