"""What a binary asks of the dynamic loader, and what it offers to others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ANY_PE = "PE"
"""The machine of a Windows file that is for no known processor, and the start of the others' names."""

WINDOWS_SUFFIXES = (".dll", ".exe", ".pyd", ".drv", ".cpl", ".ocx", ".node", ".mexw64")


@dataclass(frozen=True, kw_only=True)
class Symbols:
    """Dynamic symbols, spelt as `nm -D` does: `name`, `name@VERSION`, or `name@@VERSION` for a default.

    Each list is one string with NULs between the names, since an environment has millions of them.
    """

    defined: str = ""
    weak: str = ""
    """Those of `defined` that any user may bring its own copy of, such as inline functions."""
    immediate: str = ""
    """Undefined symbols that are bound when the file is loaded. Weak ones are left out."""
    lazy: str = ""
    """Undefined functions that are bound at their first call, unless the file is loaded with RTLD_NOW."""
    has_ifunc: bool = False
    """Whether it picks an implementation of some function at load time."""

    @property
    def undefined(self) -> list[str]:
        return split_names(self.immediate) + split_names(self.lazy)


@dataclass(frozen=True, kw_only=True)
class Linkage:
    machine: str = ""
    soname: str = ""
    needed: tuple[str, ...] = ()
    run_path: tuple[str, ...] = ()
    is_runpath: bool = False
    """Whether `run_path` is a DT_RUNPATH, which serves only this file. A DT_RPATH is inherited."""
    symbol_versions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The versions that it cannot load without, such as `GLIBC_2.28`, by library."""
    defined_versions: tuple[str, ...] = ()
    """The symbol versions that it defines, oldest first."""
    symbols: Symbols = field(default=Symbols(), repr=False)
    executable_stack: bool | None = None
    """The executable flag of PT_GNU_STACK. None if it has no such segment."""
    imports: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What a Windows file takes from each DLL, as names for `split_names`. An ordinal is spelt `#12`."""
    delayed_imports: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The same for the DLLs that it loads at the first call. `needed` has both kinds."""
    forwarders: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The exports that stand for another DLL's, each with its target, such as `openblas.dgemm_`."""
    has_unread_exports: bool = False

    @property
    def is_pe(self) -> bool:
        return self.machine.startswith(ANY_PE)


def name_key(name: str) -> str:
    """A file name as libraries are looked up: Windows ignores case."""
    return lower if (lower := name.lower()).endswith(WINDOWS_SUFFIXES) else name


def dll_name(imported: str) -> str:
    return name_key(imported if "." in imported else f"{imported}.dll")


def split_names(names: str) -> list[str]:
    return names.split("\0") if names else []
