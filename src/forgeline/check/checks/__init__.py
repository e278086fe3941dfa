"""The checks of `check`. To add one: define its rule in `rules/check.py`, write it, and list it here."""

from collections.abc import Callable, Iterator

from forgeline.check.checks import (
    architectures,
    ci_support,
    cpu_flags,
    cuda_variants,
    environments,
    file_names,
    output_conflicts,
    ranking,
    recipe_formats,
    smithy,
    staging,
    toolchain,
    unexported_keys,
    unused_keys,
    variant_files,
)
from forgeline.check.context import CheckContext
from forgeline.findings import Finding

Check = Callable[[CheckContext], Iterator[Finding]]

ALL: tuple[Check, ...] = (
    variant_files.duplicate_key,
    variant_files.flow_list_selector,
    variant_files.ignored_variant_file,
    ci_support.not_rerendered,
    unused_keys.unused_key,
    toolchain.unknown_toolkit,
    toolchain.host_compiler_too_new,
    toolchain.glibc_too_old,
    toolchain.cuda_major_mismatch,
    architectures.unsupported_arch,
    cpu_flags.cpu_instructions,
    unexported_keys.key_not_exported,
    staging.lost_in_script,
    staging.exports_lost,
    cuda_variants.no_cuda_variant,
    file_names.filename_collision,
    ranking.missing_cuda_virtual,
    ranking.variant_tie,
    environments.unsolvable,
    environments.machine_unsuited,
    environments.other_cuda_in_host,
    environments.other_blas_or_mpi,
    output_conflicts.outputs_conflict,
    recipe_formats.recipes_differ,
    smithy.smithy_lint,
)

IN_BACKGROUND: tuple[Check, ...] = (recipe_formats.recipes_differ, smithy.smithy_lint)
"""Those of `ALL` that mostly wait for another program. They run beside the others."""
