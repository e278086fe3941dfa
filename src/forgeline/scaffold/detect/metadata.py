"""Determines a package's name, version and licence, and says which of them are guesses."""

import os
import re
from collections.abc import Iterator

from forgeline.findings import Finding
from forgeline.rules.init import GUESSED_METADATA, INCOMPLETE_METADATA
from forgeline.scaffold.detect.configuration import Configuration, Place
from forgeline.scaffold.licenses import find_license_files, identify_license
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import FeedstockSpec, RecipeSource, is_version, to_package_name
from forgeline.scaffold.source_tree import SourceTree
from forgeline.util import files, git
from forgeline.util.text import join_words

_LICENSE_FOLDER = "_licenses"
_VERSION_FILES = ("VERSION", "VERSION.txt", "version.txt")


def describe(
    tree: SourceTree, main: Configuration, options: InitOptions
) -> tuple[FeedstockSpec, list[Finding]]:
    """Return a project with only its metadata and its own source filled in."""
    stated, licenses = main.metadata, find_license_files(tree.folder)
    name = options.name or to_package_name(stated.name or tree.root.name)
    version, version_origin = next(_versions(tree, main, options), ("", ""))
    above = [path for path in licenses if not path.is_relative_to(tree.top)]
    project = FeedstockSpec(
        name=name,
        version=version or FeedstockSpec.version,
        summary=stated.summary,
        homepage=stated.homepage,
        license=stated.license or identify_license(licenses),
        license_files=tuple(
            f"{_LICENSE_FOLDER}/{path.name}" if above else path.relative_to(tree.top).as_posix()
            for path in licenses
        ),
        sources=(
            tree.source,
            *(RecipeSource(path=os.path.relpath(path, tree.root), target=_LICENSE_FOLDER) for path in above),
        ),
    )
    guesses = {
        f"the name {name}, from the folder": not (options.name or stated.name),
        f"the version {version}, from {version_origin}": version_origin,
        f"the licence {project.license}, from its wording": project.license and not stated.license,
    }
    python_files = (Place(tree.folder / file) for file in ("setup.py", "pyproject.toml") if tree.has(file))
    place = next(python_files, main.place) if main.python else main.place
    findings = list(_check_completeness(project, place, options, has_version=bool(version)))
    if guessed := [text for text, applies in guesses.items() if applies]:
        findings.append(place.finding(GUESSED_METADATA, f"guessed {'; '.join(guessed)}"))
    return project, findings


def as_version(text: str) -> str:
    """A version or tag as conda spells it: `v1.2-RC1` gives `1.2rc1`. Empty if it is none."""
    plain = re.sub(r"-(?=[a-z])", "", text.strip().lower().removeprefix("v").partition("+")[0]).replace(
        "-", "."
    )
    return plain if is_version(plain) else ""


def _versions(tree: SourceTree, main: Configuration, options: InitOptions) -> Iterator[tuple[str, str]]:
    """Yield versions, the most trusted first, each with where it comes from if it is a guess."""
    yield from ((text, "") for text in (options.version, as_version(main.metadata.version)) if text)
    if version := as_version(_version_in_variables(main)):
        yield version, "the project's variables"
    for path in (folder / name for folder in (tree.folder, tree.root) for name in _VERSION_FILES):
        if path.is_file() and (version := as_version(files.read_text_or_empty(path))):
            yield version, f"the file {path.name}"
    if (tag := git.latest_tag(tree.root)) and (version := as_version(re.sub(r"^\D+", "", tag))):
        yield version, f"the git tag {tag}"


def _version_in_variables(main: Configuration) -> str:
    """As in `set(NAME_VERSION_MAJOR 2)`, or a Makefile's `VERSION = 2.1`."""
    own = re.escape(main.metadata.name)
    pattern = (
        rf"(?i)(?:set )?(?:(?:{own}|PROJECT|PACKAGE)_)?VERSION(?:_(MAJOR|MINOR|PATCH))?[ :?=]+([\w.-]+)\s*$"
    )
    matches = filter(None, (re.match(pattern, statement.text) for statement in main.statements))
    values = {(found[1] or "").upper(): found[2] for found in matches}
    return values.get("") or ".".join(values[key] for key in ("MAJOR", "MINOR", "PATCH") if key in values)


def _check_completeness(
    project: FeedstockSpec, place: Place, options: InitOptions, *, has_version: bool
) -> Iterator[Finding]:
    homepage = "about.home" if options.recipe_format == "meta.yaml" else "about.homepage"
    entries = (  # what it is, its key in the recipe, and whether it was found
        ("version", "version", has_version),
        ("description", "about.summary", project.summary),
        ("home page", homepage, project.homepage),
        ("licence", "about.license", project.license),
    )
    if missing := {name: key for name, key, found in entries if not found}:
        fix = f"In recipe/{options.recipe_format}, set {', '.join(missing.values())}."
        message = f"init found no {join_words(missing, conjunction='or')}"
        if has_version:
            yield place.finding(INCOMPLETE_METADATA, message, fix=fix)
        else:
            message += f"\nIts version is unknown, so the recipe says {project.version}."
            yield place.finding(
                INCOMPLETE_METADATA, message, fix=f"{fix} Or pass --version.", severity="warning"
            )
