"""Lists nvcc's options, the values that they take, and the toolkits that have them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from forgeline.cuda import TOOLKITS, Version

ValueKind = Literal["nothing", "text", "list", "number", "choice"]


@dataclass(frozen=True)
class VersionRange:
    """The toolkit versions from `since` (inclusive) to `until` (exclusive)."""

    since: str = "0"
    until: str = "9999"

    def __contains__(self, version: Version) -> bool:
        return Version.parse(self.since) <= version < Version.parse(self.until)

    def ends_by(self, version: Version) -> bool:
        return version >= Version.parse(self.until)


@dataclass(frozen=True, kw_only=True, eq=False)
class NvccOption:
    name: str
    """The long name, without dashes."""
    short: str
    takes: ValueKind
    """A `list` is comma-separated and may be repeated. For any other repeated option, the last wins."""
    versions: VersionRange = VersionRange()
    choices: Mapping[str, VersionRange] = field(default_factory=dict)
    """The values allowed, if they are a closed set."""
    deprecated: bool = False
    fix: str = ""
    """What to do instead, where the option is removed or deprecated."""

    @property
    def spellings(self) -> tuple[str, ...]:
        return (f"--{self.name}", f"-{self.short}") if self.short else (f"--{self.name}",)


def _options(
    takes: ValueKind, names: str, *, since: str = "0", until: str = "9999", **more: Any
) -> list[NvccOption]:
    """Define similar options, each written `long/short`, `long/` (no short name) or `name` (both)."""
    pairs = ((name.split("/")[0], name.split("/")[-1]) for name in names.split())
    versions = VersionRange(since, until)
    return [
        NvccOption(name=long, short=short, takes=takes, versions=versions, **more) for long, short in pairs
    ]


def _choices(values: str, **more: VersionRange) -> dict[str, VersionRange]:
    return dict.fromkeys(values.split(), VersionRange()) | more


_BOOLEAN = _choices("true false")
_STANDARDS = {
    f"c++{level:02}": VersionRange(str(next(kit.version for kit in TOOLKITS if (kit.max_cxx or 0) >= level)))
    for level in (17, 20, 23)
}
_WARNINGS = _choices(
    "all-warnings cross-execution-space-call default-stream-launch deprecated-declarations "
    "ext-lambda-captures-this missing-launch-bounds reorder"
)

# CUDA 12.3 and 12.5 are untested: an option that may have been added in one of them is assumed to be there.
_TABLE = (
    # What to produce
    *_options("nothing", "compile/c device-c/dc device-w/dw device-link/dlink link lib run shared"),
    *_options("nothing", "cuda cubin fatbin ptx preprocess/E no-device-link/nodlink"),
    *_options("nothing", "optix-ir", since="11.7"),
    *_options("nothing", "ltoir", since="12.8"),
    *_options("nothing", "enable-tile tile-only simt-only tilebc tilecubin tilefatbin", since="13.3"),
    *_options("nothing", "host-relocatable-link/r augment-host-linker-script/aug-hls"),
    *_options("nothing", "relocatable-link/", since="13.0"),
    *_options("choice", "host-linker-script/hls", choices=_choices("use-lcs gen-lcs")),
    # Dependency files
    *_options("nothing", "generate-dependencies/M generate-nonsystem-dependencies/MM"),
    *_options("nothing", "generate-dependencies-with-compile/MD", since="10.2"),
    *_options("nothing", "generate-nonsystem-dependencies-with-compile/MMD", since="10.2"),
    *_options("nothing", "generate-dependency-targets/MP"),
    *_options("text", "dependency-output/MF dependency-target-name/MT"),
    # Files, paths and macros
    *_options("list", "define-macro/D undefine-macro/U pre-include/include options-file/optf"),
    *_options("list", "include-path/I system-include/isystem library/l library-path/L"),
    *_options("text", "output-file/o output-directory/odir keep-dir libdevice-directory/ldir"),
    *_options("text", "compiler-bindir/ccbin archiver-binary/arbin target-directory/target-dir qpp-config"),
    *_options("text", "input-drive-prefix/idp dependency-drive-prefix/ddp drive-prefix/dp"),
    *_options("choice", "cudart", choices=_choices("none shared static")),
    *_options("choice", "cudadevrt", choices=_choices("none static")),
    # The language
    *_options("choice", "x", choices=_choices("c c++ cu")),
    *_options("choice", "std", choices=_choices("c++03 c++11 c++14") | _STANDARDS),
    *_options("choice", "machine/m", choices={"32": VersionRange(until="12.0"), "64": VersionRange()}),
    *_options("choice", "default-stream", choices=_choices("legacy null per-thread")),
    *_options("nothing", "m64 no-align-double/ restrict no-exceptions/noeh"),
    *_options("nothing", "expt-relaxed-constexpr expt-extended-lambda"),
    *_options("nothing", "extended-lambda", since="10.1"),
    *_options("nothing", "no-host-device-initializer-list/nohdinitlist"),
    *_options("nothing", "no-host-device-move-forward/nohdmoveforward"),
    *_options("number", "ftemplate-backtrace-limit ftemplate-depth"),
    *_options("choice", "static-global-template-stub", choices=_BOOLEAN, since="12.8"),
    *_options("choice", "device-entity-has-hidden-visibility", choices=_BOOLEAN, since="12.8"),
    # GPU code
    *_options("text", "gpu-architecture/arch"),
    *_options("list", "gpu-code/code generate-code/gencode entries/e"),
    *_options("choice", "relocatable-device-code/rdc ftz prec-div prec-sqrt fmad", choices=_BOOLEAN),
    *_options("nothing", "use_fast_math extensible-whole-program/ewp extra-device-vectorization"),
    *_options("nothing", "keep-device-functions no-compress compile-as-tools-patch/astoolspatch"),
    *_options("nothing", "dlink-time-opt/dlto lto gen-opt-lto", since="11.0"),
    *_options("nothing", "relocatable-ptx/reloc-ptx", since="12.5"),
    *_options("number", "optimize/O maxrregcount"),
    *_options("number", "jump-table-density/jtd", since="12.3"),
    *_options("choice", "dopt", choices=_choices("on"), since="11.7"),
    *_options("choice", "device-stack-protector", choices=_BOOLEAN, since="12.5"),
    *_options("text", "compress-mode", since="12.5"),
    *_options("text", "frandom-seed", since="12.9"),
    *_options("nothing", "skip-ptx-semantics-check", since="13.2"),
    *_options("nothing", "prune safety-compatibility/safety-compat", since="13.3"),
    *_options("text", "apply-controls", since="13.3"),
    # Debugging and diagnostics
    *_options("nothing", "debug/g device-debug/G generate-line-info/lineinfo profile/pg"),
    *_options("nothing", "source-in-ptx/src-in-ptx resource-usage/res-usage disable-warnings/w"),
    *_options("nothing", "Wreorder Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this"),
    *_options("nothing", "Wno-deprecated-declarations Wno-deprecated-gpu-targets"),
    *_options("nothing", "display-error-number/err-no no-display-error-number/no-err-no", since="11.2"),
    *_options("list", "diag-error diag-suppress diag-warn", since="11.2"),
    *_options("list", "optimization-info/opt-info"),
    *_options("list", "Werror", choices=_WARNINGS),
    *_options("choice", "brief-diagnostics/brief-diag", choices=_BOOLEAN, since="12.1"),
    *_options("choice", "version-ident/dQ", choices=_BOOLEAN),
    *_options("text", "sanitize", since="12.9", until="13.1", fix="Use --fdevice-sanitize."),
    *_options("text", "fdevice-sanitize", since="13.1"),
    # Compile time
    *_options("number", "threads/t", since="11.2"),
    *_options("number", "split-compile", since="12.0"),
    *_options("number", "split-compile-extended", since="12.3"),
    *_options(
        "choice",
        "Ofast-compile/Ofc",
        since="12.5",
        choices=_choices("0 max", mid=VersionRange("12.9"), min=VersionRange("12.9")),
    ),
    *_options("nothing", "fdevice-syntax-only", since="12.3"),
    *_options("text", "fdevice-time-trace", since="12.5"),
    *_options("nothing", "jobserver", since="13.0"),
    # Options for the other tools
    *_options("list", "compiler-options/Xcompiler linker-options/Xlinker archive-options/Xarchive"),
    *_options("list", "ptxas-options/Xptxas nvlink-options/Xnvlink fatbin-options/Xfatbin"),
    *_options("list", "cudafe-options/Xcudafe cicc-options/Xcicc nvasm-options/Xnvasm run-args"),
    *_options("list", "tileiras-options/Xtileiras nvprune-options/Xnvprune", since="13.3"),
    *_options("nothing", "forward-unknown-to-host-compiler forward-unknown-to-host-linker", since="10.2"),
    *_options("nothing", "forward-unknown-opts allow-unsupported-compiler", since="11.0"),
    # The driver program itself
    *_options("nothing", "dryrun verbose/v keep save-temps clean-targets/clean objdir-as-tempdir/objtemp"),
    *_options("nothing", "dont-use-profile/noprof use-local-env help/h version/V"),
    *_options("nothing", "list-gpu-code/code-ls list-gpu-arch/arch-ls", since="11.1"),
    *_options("nothing", "force-cl-env-setup", since="12.8"),
    *_options("nothing", "verbose2/v2", since="13.2"),
    *_options("text", "time"),
    # Deprecated or removed
    *_options(
        "text",
        "export-dir/dir extern-mode/ext intern-mode/int",
        deprecated=True,
        fix="Leave it out: device code is always embedded.",
    ),
    *_options("text", "cl-version/", deprecated=True, fix="Leave it out: nvcc finds the version itself."),
    *_options(
        "nothing",
        "device-emulation/deviceemu",
        until="3.1",
        fix="Nothing replaces it: build a CPU variant, or debug with -G and cuda-gdb.",
    ),
    *_options(
        "text",
        "host-compilation/",
        until="12.0",
        deprecated=True,
        fix="Leave it out: host code is always C++.",
    ),
    *_options(
        "list",
        "opencc-options/Xopencc",
        until="12.0",
        deprecated=True,
        fix="Leave it out: the Open64 back end is gone. -Xptxas tunes device code.",
    ),
    *_options("nothing", "gpu", until="12.0", deprecated=True, fix="Use -ptx or -cubin."),
)

OPTIONS = {option.name: option for option in _TABLE}
"""Every option by its long name."""
