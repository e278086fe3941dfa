"""What an ELF file asks of the dynamic loader, and what it offers to others."""

from collections.abc import Mapping
from dataclasses import dataclass, field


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


def split_names(names: str) -> list[str]:
    return names.split("\0") if names else []
