"""A `ccache` that adds to the key the variables that compilers read and the real one ignores."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from forgeline.builders.runner.compiler_wrappers import CACHE_VARIABLE, TAKE_SLOT
from forgeline.builders.script_launcher import write_program

# ccache itself hashes CPATH and its kin, COMPILER_PATH, GCC_EXEC_PREFIX, SOURCE_DATE_EPOCH and the locale.
_GCC = "GCC_ROOT BINUTILS_ROOT COLLECT_AS_OPTIONS CXX_MODULE_MAPPER GNUTARGET"
_CLANG = """
    CCC_OVERRIDE_OPTIONS CLANG_NO_DEFAULT_CONFIG CL _CL_ SDKROOT CONDA_BUILD_SYSROOT MACOSX_DEPLOYMENT_TARGET
    RC_DEBUG_OPTIONS RC_DEBUG_PREFIX_MAP ROCM_PATH HIP_PATH HIP_DEVICE_LIB_PATH
"""
# All but the first three are the variables of nvcc.profile, which start from the environment's values.
_NVCC = """
    NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN INCLUDES SYSTEM_INCLUDES CUDAFE_FLAGS NVVM_FLAGS
    PTXAS_FLAGS OCG_FLAGS NVLINK_FLAGS NVASM_FLAGS LLVMC_FLAGS NV_NVVM_VERSION
    CICC_PATH NVVMIR_LIBRARY_DIR
"""
_WRAPPERS = """
    OMPI_CC OMPI_CXX OMPI_CPPFLAGS OMPI_CFLAGS OMPI_CXXFLAGS MPICH_CC MPICH_CXX MPICC_PROFILE MPICXX_PROFILE
    HIPCC_COMPILE_FLAGS_APPEND HIP_PLATFORM HIP_CLANG_PATH NVCC_WRAPPER_DEFAULT_COMPILER
"""

_PROGRAM = """\
_folder={folder} _key= _files=

# The work folder's name stays out of the key, unless a macro brings it into the object.
# A file that a value names, such as a host compiler or a file of options, counts by its content.
_add() {{
    [ -n "$2" ] || return 0
    _rest=$2 _key="$_key $1="
    while case $_rest in *"$_folder"*) ;; *) false ;; esac; do
        _before=${{_rest%%"$_folder"*}} _rest=${{_rest#*"$_folder"}}
        case ${{_before##*" -"}} in
            D* | +-D* | -D* | -define-macro* | *[,=+]-D*) _key=$_key$_before$_folder ;;
            *) _key=$_key$_before@ ;;
        esac
    done
    _key=$_key$_rest _last=$1
    for _word in $2; do
        case $_last in -ccbin | --compiler-bindir | *_CCBIN | *_CC | *_CXX)
            [ ! -d "$_word" ] || _word=$_word/gcc
            _word=$(command -v -- "$_word" || printf %s "$_word") ;;
        esac
        _last=$_word _word=${{_word#@}}
        [ ! -f "$_word" ] || _files=$_files:$_word
    done
}}

# ccache makes the paths in arguments relative, but not those in variables, which MKL's activation sets.
_relative() {{
    _rest=$2: _value=
    while [ -n "$_rest" ]; do
        _word=${{_rest%%:*}} _rest=${{_rest#*:}}
        case $_word in "$_folder"/*) _word=$_up${{_word#"$_folder"/}} ;; esac
        _value=$_value$_word:
    done
    [ -z "$2" ] || export "$1=${{_value%:}}"
}}

unset {variable}
_compiler=$1  # or the line of a wrapper that has the real one's hash
{{ read -r _word && [ "$_word" = '#!/bin/bash -p' ] && read -r _compiler; }} 2>/dev/null <"$1"
{take_slot}
_here=$(pwd -P)
case $_here in "$_folder"/*)
    _rest=${{_here#"$_folder"}} _up=
    while [ -n "$_rest" ]; do _rest=${{_rest%/*}} _up=$_up../; done
    _relative CPATH "$CPATH"
    _relative C_INCLUDE_PATH "$C_INCLUDE_PATH"
    _relative CPLUS_INCLUDE_PATH "$CPLUS_INCLUDE_PATH" ;;
esac

# All that a compilation takes from LIBRARY_PATH is a specs file.
IFS=:
for _word in $LIBRARY_PATH; do
    for _specs in "$_word/specs" "$_word"/*-*-*/*/specs; do
        [ ! -f "$_specs" ] || _key="$_key specs" _files=$_files:$_specs
    done
done
set -f
IFS=' \t\n,="'\\'
{every_compiler}
case ${{1##*/}} in
    cc | c++ | gcc | g++ | clang | clang++ | *-cc | *-c++ | *-gcc | *-g++ | *-clang | *-clang++) ;;
    *)
{other_compilers}
    ;;
esac
if [ -n "$_key" ]; then
    printf '%s\\n' "$_key" >{keys}/$$ || export CCACHE_DISABLE=1
    export CCACHE_EXTRAFILES={keys}/$$"$_files${{CCACHE_EXTRAFILES:+:$CCACHE_EXTRAFILES}}"
fi
exec {ccache} "$@"\
"""


def path_in(folder: Path) -> Path:
    return folder / "compiler-cache" / "ccache"


def write(folder: Path, ccache: Path) -> Path:
    """Write the launcher for the build below `folder`."""
    keys = path_in(folder).with_name("keys")
    keys.mkdir(parents=True, exist_ok=True)
    text = _PROGRAM.format(
        folder=shlex.quote(str(folder)),
        variable=CACHE_VARIABLE,
        take_slot=TAKE_SLOT,
        keys=shlex.quote(str(keys)),
        ccache=shlex.quote(str(ccache)),
        every_compiler=_additions(f"{_GCC} {_CLANG}".split()),
        other_compilers=_additions(f"{_NVCC} {_WRAPPERS}".split()),
    )
    return write_program(path_in(folder), [text])


def _additions(names: Iterable[str]) -> str:
    return "\n".join(f'_add {name} "${name}"' for name in names)
