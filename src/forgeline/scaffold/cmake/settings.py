"""The CMake settings that libraries and the BLAS axis need in a conda build."""

from collections.abc import Iterable, Iterator

from forgeline.scaffold.libraries import Library
from forgeline.scaffold.project import BLA_VENDORS, VariantPart


def library_definitions(libraries: Iterable[Library]) -> dict[str, str]:
    return {name: value for library in libraries for name, value in library.definitions.items()}


def blas_vendor_parts() -> Iterator[VariantPart]:
    return (
        VariantPart(when=blas, definitions={"BLA_VENDOR": vendor}) for blas, vendor in BLA_VENDORS.items()
    )
