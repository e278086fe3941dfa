"""Which programs are compilers and build tools, and which requirement provides each."""

import re

_C, _CXX = "compiler('c')", "compiler('cxx')"
_BINUTILS = r"ld(\.\w+)?|as|ar|ranlib|nm|strip|objcopy|objdump|readelf|gcc-(ar|nm|ranlib)"
# An empty requirement stands for a package with the program's name.
_REQUIREMENTS = {
    r"cc|gcc|cpp|c89|c99|clang|icx|tcc": _C,
    r"c\+\+|g\+\+|clang\+\+|icpx": _CXX,
    r"gfortran|f77|f95|flang(-new)?|ifx": "compiler('fortran')",
    r"nvcc|ptxas|nvlink|fatbinary": "compiler('cuda')",
    r"rustc|cargo": "compiler('rust')",
    r"go": "compiler('go')",
    _BINUTILS: "binutils",
    r"g?make": "make",
    r"cmake3?|ctest|cpack": "cmake",
    r"ninja(-build)?": "ninja",
    r"pkg-config|pkgconf": "pkg-config",
    r"autoconf|autoreconf|autoheader": "autoconf",
    r"automake|aclocal": "automake",
    r"libtool|libtoolize": "libtool",
    r"bison|yacc": "bison",
    r"flex|lex": "flex",
    r"msgfmt|autopoint": "gettext",
    r"protoc": "libprotobuf",
    r"python[\d.]*": "python",
    r"pip[\d.]*": "pip",
    r"perl[\d.]*": "perl",
    r"node|npm": "nodejs",
    r"nu": "nushell",
    r"javac": "openjdk",
    r"mvn": "maven",
    r"makeinfo": "texinfo",
    r"llvm-(ar|ranlib|nm|strip|objcopy|config)": "llvm-tools",
    r"meson|scons|bazel|m4|swig|nasm|yasm|gperf|doxygen|cython|patchelf|ruby|mold|lld": "",
}
_NAME = re.compile(
    r"(?:(?:\w+-){1,2}linux-\w+-)?"
    f"(?:{'|'.join(f'(?P<_{number}>{names})' for number, names in enumerate(_REQUIREMENTS))})"
    r"(?:-[\d.]+)?"
)

PROBE = re.compile(r"CMakeScratch|CMakeTmp|cmTC_|CompilerId|CMakeFiles/Check|\bconftest\b|meson-private")
"""In the paths of what CMake, Autoconf and Meson compile to find out what works."""

_QUERY_OPTION = re.compile(
    r"(-Wl,)?--?(version|help|dump(\w*version|machine|specs)|print-.*|exists|modversion|atleast-.*)"
    r"|-qversion|-V:.*|-###|/dev/null"
)
_ABOUT_PYTHON = re.compile(
    r"sys\.(version|\w*prefix|platform|executable|copyright|abiflags)|sysconfig|importlib\.machinery|calcsize"
)
_COMPILED = re.compile(r"@.*|-o.*|[^-].*\.\w{1,3}")


def requirement_for(program: str) -> str | None:
    """By the program's file name. None for anything else, such as a shell's basic commands."""
    if not ((found := _NAME.fullmatch(program)) and (group := found.lastgroup)):
        return None
    return list(_REQUIREMENTS.values())[int(group[1:])] or found[group]


def is_compiler(program: str) -> bool:
    return (requirement_for(program) or "").startswith("compiler(")


def is_probe(program: str, arguments: list[str], *, folder: str, caller: str) -> bool:
    """Whether a call in `folder` by the program `caller` only asks what the tool is or can do."""
    if PROBE.search(" ".join([folder, *arguments])) or arguments in (["-v"], ["-V"], ["version"]):
        return True
    requirement = requirement_for(program)
    if requirement in ("python", "perl", "ruby"):
        # CMake and Autoconf question each interpreter that they find.
        if {"-c", "-e"} & set(arguments[:3]) and (
            caller == "cmake" or _ABOUT_PYTHON.search(" ".join(arguments))
        ):
            return True
        arguments = arguments[:1]  # the others are for its script
    # GCC's link-time optimizer runs its jobs with any make that it finds, and needs none.
    if requirement == "make" and (arguments[:2] == ["-f", "-"] or caller == "lto-wrapper"):
        return True
    takes_files = requirement in (_C, _CXX) or re.search(r"\bld\b", program)
    if takes_files and not any(map(_COMPILED.fullmatch, arguments)):
        return True
    return any(map(_QUERY_OPTION.fullmatch, arguments))
