"""Find flags such as -march=native in the command lines with which a variant was really compiled."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from forgeline.builders.build_tools import PROBE
from forgeline.feedstock import Variant
from forgeline.findings import Finding
from forgeline.model.microarch import CpuFlag, cpu_flags, level_of_outputs, names_instruction_set, worst_flag
from forgeline.platforms import processor_of
from forgeline.rules.audit import CPU_INSTRUCTIONS
from forgeline.util import files
from forgeline.util.text import join_words

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".f", ".f90", ".f95", ".f03", ".f08")
_COMPILER = re.compile(
    r"(.*[/-])?(g?cc|[gc]\+\+|clang(\+\+)?|gfortran|flang|nvcc|i[cf]p?[cx]|mpi\w+)(-[\d.]+)?"
)


class CompileCommands:
    """Collects compiler command lines, from ccache's log and from what the build prints."""

    def __init__(self, variant: Variant) -> None:
        self._variant = variant
        self._is_x86 = processor_of(variant.platform).name == "x86_64"
        self._sources: set[str] = set()
        self._flagged: dict[CpuFlag, set[str]] = {}

    def add(self, line: str) -> None:
        """Lines that compile nothing are ignored."""
        words = line.split()
        sources = [word for word in words if word.lower().endswith(_SOURCE_SUFFIXES)]
        if not sources or PROBE.search(line) or not any(map(_COMPILER.fullmatch, words[:12])):
            return
        self._sources.update(sources)
        # Of several -march options, the last one counts.
        overridden = [at for at, word in enumerate(words) if word.startswith("-march=")][:-1]
        options = (w for at, w in enumerate(words) if at not in overridden and not w.startswith("-D"))
        flag = worst_flag(cpu_flags(" ".join(options), is_x86=self._is_x86))
        outputs = [words[at + 1] for at, word in enumerate(words[:-1]) if word == "-o"]
        names = " ".join((*map(posixpath.basename, sources), *outputs))
        if flag and not (flag.level and names_instruction_set(names)):
            self._flagged.setdefault(flag, set()).update(sources)

    def findings(self, earlier: Iterable[Finding]) -> Iterator[Finding]:
        """`earlier` are the findings of `check`, which are not repeated."""
        variant = self._variant
        said = [f.message for f in earlier if f.rule == CPU_INSTRUCTIONS.name and variant.id in f.variants]
        declared = level_of_outputs(variant.outputs)
        for flag, sources in self._flagged.items():
            # A project that gives a fixed level to a few of its files selects them at run time.
            is_general = flag.level is None or 2 * len(sources) > len(self._sources)
            is_new = not any(flag.effect in message for message in said)
            if is_general and is_new and (severity := flag.severity(declared)):
                yield CPU_INSTRUCTIONS.finding(
                    f"the compiler was given {flag.text}, which {flag.effect}\n"
                    f"Compiled with it: {join_words(sorted(map(posixpath.basename, sources)))}.",
                    fix=f"Look for the flag in the project's build files. {flag.fix}",
                    file=files.display_path(variant.recipe.file),
                    variants=[variant.id],
                    severity=severity,
                )
