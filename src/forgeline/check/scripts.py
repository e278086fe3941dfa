"""An output's build scripts, with the variables that its builder would give them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forgeline.check import shell
from forgeline.check.positions import Position, RecipePositions
from forgeline.feedstock import Output, Variant
from forgeline.model.outputs import BuildScript, as_text
from forgeline.util.files import read_text_or_empty

ONLY_TEXT = ("echo", "printf", "sed", "grep", "awk", "perl", "[", "[[", "test", ":")
"""Commands whose arguments do not reach a compiler."""


@dataclass(frozen=True, kw_only=True)
class Script:
    text: str
    file: Path | None
    """None for a script that is inline in the recipe."""
    is_bash: bool
    environment: Mapping[str, str]
    recipe: RecipePositions
    output: Output

    @cached_property
    def trace(self) -> shell.ShellTrace:
        return shell.trace(self.text if self.is_bash else "", self.environment)

    @cached_property
    def words(self) -> str:
        """What the variant may reach, without quotes: as written, as expanded, and its environment."""
        steps = self.trace.steps
        written = (word.text for step in steps for word in step.words)
        expanded = (argument for step in steps for argument in step.arguments)
        variables = (f"{name}={value}" for name, value in self.environment.items() if name != "cuda_compiler")
        return re.sub(r"[\"']", "", " ".join([*written, *expanded, *variables]))

    def reads(self, name: str) -> bool:
        return bool(re.search(rf"(\$\{{?|%){re.escape(name)}\b", self.text))

    def position_in(self, step: shell.ShellStep, pattern: str) -> Position:
        """The line of a step that matches. For an inline script, the recipe is searched instead."""
        if not (file := step.file or self.file):
            return self.recipe.find("script", text=pattern, output=self.output)
        for word in step.words:
            if found := re.search(pattern, word.text):
                return Position(file, word.line + word.text.count("\n", 0, found.start()))
        return Position(file, step.words[0].line)


def scripts_of(variant: Variant, output: Output, recipe: RecipePositions) -> Iterator[Script]:
    for script in output.scripts:
        file = variant.recipe.folder / script.file if script.file else None
        if file is None or file.is_file():
            yield Script(
                text=read_text_or_empty(file) if file else _with_values(script.text, output),
                file=file,
                is_bash=script.is_bash,
                environment=_environment(variant, output, script),
                recipe=recipe,
                output=output,
            )


def _environment(variant: Variant, output: Output, script: BuildScript) -> dict[str, str]:
    keys = script.exported_keys
    return {
        **(variant.recipe.builder.script_variables(variant.pins, output) if keys is None else keys),
        "target_platform": variant.platform,
        "build_platform": variant.build_platform,
        "CONDA_BUILD_CROSS_COMPILATION": str(int(variant.platform != variant.build_platform)),
        **({} if output.is_staging else {"PKG_NAME": output.name, "PKG_VERSION": output.version}),
        "RECIPE_DIR": str(variant.recipe.folder),
        **script.env,
    }


def _with_values(inline: str, output: Output) -> str:
    """rattler-build renders an inline script only when it runs it. Any other expression stays unknown."""
    values = {**output.config, **(output.recipe.get("context") or {})}
    known = {name: as_text(value) for name, value in values.items() if isinstance(value, str | int)}
    return re.sub(r"\$\{\{\s*(\w+)\s*\}\}", lambda found: known.get(found[1], found[0]), inline)
