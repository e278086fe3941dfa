"""Run `bump`: edit each recipe's text, have its builder confirm the edits, and only then write."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from forgeline.builders.clean_copy import with_contents
from forgeline.bump.build_numbers import RANK_STEP, number_entries, with_reset_number
from forgeline.bump.checksums import Checksums
from forgeline.bump.recipe_text import RecipeText
from forgeline.bump.versions import version_edits, version_entries
from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, Variant
from forgeline.feedstock.layout import Feedstock, Recipe, find_feedstock, other_formats
from forgeline.feedstock.render import render_recipe
from forgeline.findings import Finding, merge_findings
from forgeline.model.outputs import Output
from forgeline.platforms import COMMON_PLATFORMS
from forgeline.rules.publish import BUILD_NUMBER_KEPT, VERSION_LOWERED
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class RecipeChange:
    file: Path
    line: int
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class BumpResult:
    before: str
    after: str
    """The versions."""
    changes: tuple[RecipeChange, ...]
    findings: tuple[Finding, ...]


def bump(
    version: str, path: Path, *, options: MatrixOptions, sha256: str | None = None, dry_run: bool = False
) -> BumpResult:
    """Move the top recipe, and those in subfolders that share its version, in both formats."""
    feedstock, checksums = find_feedstock(path, options.builder), Checksums(sha256)
    recipes = [one for recipe in feedstock.recipes for one in (recipe, *other_formats(feedstock, recipe))]
    editors = _sharing_a_version([_Editor(feedstock, recipe, options) for recipe in recipes])
    _validate(version, editors)
    edited = [editor.moved_to(version, checksums) for editor in editors if editor.version != version]
    if checksums.is_given_unused:
        raise InputError("--sha256 is given, but no archive's address changes", fix="Leave it out.")
    findings = [finding for one in edited for finding in one.findings]
    old, new = edited[0].editor.version, edited[0].version
    with Solver() as solver:
        ranks = solver.version_ranks([old, new])
    if ranks[new] <= ranks[old]:
        findings.append(VERSION_LOWERED.finding(f"{new} is not above {old}"))
    for one in () if dry_run else edited:
        files.rewrite(one.editor.recipe.file.resolve(), one.text.data)
    changes = tuple(change for one in edited for change in one.changes())
    return BumpResult(before=old, after=new, changes=changes, findings=merge_findings(findings))


@dataclass(frozen=True, kw_only=True)
class _Edited:
    editor: "_Editor"
    text: RecipeText
    version: str
    findings: Sequence[Finding]

    def changes(self) -> Iterator[RecipeChange]:
        for line, (before, after) in enumerate(zip(self.editor.text.lines, self.text.lines, strict=True), 1):
            if before != after:
                yield RecipeChange(file=self.editor.recipe.file, line=line, before=before, after=after)


class _Editor:
    def __init__(self, feedstock: Feedstock, recipe: Recipe, options: MatrixOptions) -> None:
        self.recipe, self.text = recipe, RecipeText.read(recipe.file)
        self._feedstock, self._options = feedstock, options
        self._file = files.display_path(recipe.file)
        self._render = cache(self._render_text)

    @cached_property
    def platforms(self) -> list[str]:
        """The first is one for which the recipe has variants."""
        platforms = list(dict.fromkeys([self._options.platform, *COMMON_PLATFORMS]))
        for index, platform in enumerate(platforms):
            if self._render(self.text, platform):
                return platforms[index:]
        raise InputError(
            "has no variant on any common platform", file=self._file, fix="Name one with --platform."
        )

    @cached_property
    def version(self) -> str:
        """The main package's version; some outputs may have their own."""
        versions = list(dict.fromkeys(output.version for output in self._outputs(self.text)))
        written = [
            span.text
            for entry in self.text.find_entries(lambda e: e.key == "version")
            for span in entry.strings
        ]
        return next((version for version in written if version in versions), versions[0])

    @property
    def is_auxiliary(self) -> bool:
        """Whether it is a fallback or an empty package like cpuonly, which has a version of its own."""
        variants = self._render(self.text, self.platforms[0])
        return all(variant.is_fallback for variant in variants) or not any(
            part.recipe.get("source") or part.requirements.host or part.requirements.run
            for variant in variants
            for part in variant.parts
        )

    def moved_to(self, version: str, checksums: Checksums) -> _Edited:
        text = self.text.edited(version_edits(self.text, self.version, version))
        before, after = self._outputs(self.text), self._outputs(text)
        if not (
            moved := [
                new.version for old, new in zip(before, after, strict=False) if old.version != new.version
            ]
        ):
            entries = version_entries(self.text)
            raise InputError(
                f"its version {self.version} is not written out in the recipe, so it cannot become {version}",
                file=self._file,
                line=self.text.line_of(entries[0].value) if entries else None,
                fix="Change it where it comes from, and set the build number to 0.",
            )
        text, findings = checksums.update(self.recipe.file, self.text, text, self.platforms, self._render)
        reset = with_reset_number(text, moved[0], self._outputs)
        lowest = min(output.build_number for output in self._outputs(reset) if output.version == moved[0])
        if reset == text and lowest % RANK_STEP:
            line = next((text.line_of(entry.value) for entry in number_entries(text)), None)
            findings.append(
                BUILD_NUMBER_KEPT.finding(f"the build number stays at {lowest}", file=self._file, line=line)
            )
        return _Edited(editor=self, text=reset, version=moved[0], findings=findings)

    def _outputs(self, text: RecipeText) -> list[Output]:
        return [output for variant in self._render(text, self.platforms[0]) for output in variant.outputs]

    def _render_text(self, text: RecipeText, platform: str) -> list[Variant]:
        with with_contents(self.recipe.file, {self.recipe.file: text.data}) as copy:
            options = replace(self._options, platform=platform)
            return render_recipe(self._feedstock, replace(self.recipe, file=copy), options)


def _sharing_a_version(editors: Sequence[_Editor]) -> list[_Editor]:
    if top := [editor for editor in editors if not editor.recipe.name]:
        others = (editor for editor in editors if editor.recipe.name)
        return [*top, *(one for one in others if one.version == top[0].version and not one.is_auxiliary)]
    own = [editor for editor in editors if not editor.is_auxiliary] or list(editors)
    if len({editor.version for editor in own}) > 1:
        raise InputError("the recipes have different versions", fix="Name the folder of the one to move.")
    return own


def _validate(version: str, editors: Sequence[_Editor]) -> None:
    first = r"\d" if editors[0].version[0].isdecimal() else r"\w"
    if not re.fullmatch(rf"{first}[\w.+!-]*", version, re.ASCII):
        raise InputError(
            f"{version!r} is not a version", fix="Write one such as 1.2.0, without a `v` before it."
        )
    if all(editor.version == version for editor in editors):
        fix = "To publish it again with changes, raise its build number."
        raise InputError(
            f"has version {version} already", file=files.display_path(editors[0].recipe.file), fix=fix
        )
