"""Describes an Autotools project from the text of its configure.ac."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from forgeline.findings import Finding
from forgeline.rules.init import CHECK_BUILD_SCRIPT
from forgeline.scaffold.detect.build_system import BuildSystem
from forgeline.scaffold.detect.configuration import (
    Compilation,
    Configuration,
    Metadata,
    Option,
    Place,
    Settings,
    TrialVariant,
    lines_of,
)
from forgeline.scaffold.make import languages_of, linked_use
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import BuildScript, FeedstockSpec
from forgeline.scaffold.source_tree import SourceTree

_ARGUMENT = r"\s*\[?([^,\[\]()]*)\]?\s*"
_LOOKUPS = (
    rf"AC_CHECK_LIB\({_ARGUMENT},",
    rf"PKG_CHECK_MODULES\([^,]*,{_ARGUMENT}[,)]",
    r"\bA[CX]X?_(BLAS|LAPACK|MPI|OPENMP)\b",
)


class Autotools(BuildSystem):
    name = "Autotools"
    can_configure = False

    def __init__(self, tree: SourceTree, options: InitOptions) -> None:
        super().__init__(tree, options)
        self.build_file = tree.folder / ("configure.ac" if tree.has("configure.ac") else "configure")
        self._statements = [
            line for line in lines_of(self.build_file) if not line.text.lstrip().startswith("dnl")
        ]

    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        """Its switches count as off. Every lookup counts, unless a switch is named after it."""
        text = "\n".join(line.text for line in self._statements)
        switches = (
            f"{kind.lower()}-{name}"
            for kind, name in re.findall(r"AC_ARG_(ENABLE|WITH)\(\s*\[?([\w-]+)", text)
        )
        options = {
            name: Option(value=settings.get(name, "no"), off_and_on=("no", "yes")) for name in switches
        }
        cuda_switches = [one for name, one in options.items() if re.search("cuda|gpu", name)]
        has_cuda = any(one.is_on for one in cuda_switches) if cuda_switches else "nvcc" in text.lower()
        has_mpi = all(one.is_on for name, one in options.items() if re.search(r"\bmpi\b", name))
        declared = re.search(rf"AC_INIT\({_ARGUMENT}(?:,{_ARGUMENT}[,)])?", text)
        name, version = declared.groups("") if declared else ("", "")
        found = Configuration(
            place=Place(self.build_file),
            variant=variant,
            error="it needs CUDA" * (has_cuda and not variant.has_cuda),
            metadata=Metadata(name=name.strip(), version=version.strip()),
            languages=frozenset({*languages_of(self.tree), *["cuda"] * has_cuda}),
            options=options,
            statements=self._statements,
            compilations=[Compilation(target="", flags=text, is_cuda=has_cuda)],
        )
        words = (word for pattern in _LOOKUPS for one in re.findall(pattern, text) for word in one.split())
        uses = [linked_use(word, found) for word in words if re.fullmatch(r"[A-Za-z][\w.+-]*", word)]
        left_out = {"cuda"} if not has_cuda else set()
        left_out |= {"mpi"} if not has_mpi else set()
        return replace(
            found, uses=[use for use in uses if not (use.library and use.library.axis in left_out)]
        )

    def script(self, main: Configuration) -> BuildScript:
        regenerates = not self.tree.has("configure")
        commands = [
            *[f"cd {self.tree.quoted_subfolder}"] * (self.tree.subfolder != "."),
            *["autoreconf --force --install"] * regenerates,
            './configure --prefix="${PREFIX}" "${options[@]}"',
            'make --jobs "${CPU_COUNT}"',
            "make install",
            'rm -f "${PREFIX}"/lib/*.la',
        ]
        return BuildScript(
            tools=("make", "pkg-config", *("autoconf", "automake", "libtool") * regenerates),
            first_options="# FILL IN: other arguments that `./configure --help` lists.\noptions=()",
            option_prefix="--",
            commands="\n".join(commands),
        )

    def finish(self, project: FeedstockSpec, builds: Sequence[Configuration]) -> FeedstockSpec:
        uses_libtool = any(re.search("LT_INIT|PROG_LIBTOOL", line.text) for line in self._statements)
        return replace(project, run_export="x.x" * uses_libtool)

    def check(self, main: Configuration) -> Iterator[Finding]:
        yield main.place.finding(CHECK_BUILD_SCRIPT, "the build script is a guess at how to call ./configure")
