"""Rules that `forgeline picks` reports: which build each machine gets, and whether it runs there."""

from forgeline.findings import Rule

MISSING_CUDA_VIRTUAL = Rule(
    name="missing-cuda-virtual",
    severity="warning",
    summary=(
        "A GPU build of a package that also has a CPU build can be installed on a machine with no driver."
    ),
    why=(
        "`cuda-version` only constrains `__cuda`, so it is satisfied where there is no driver at all. Unless "
        "the GPU build depends on `__cuda` itself, the solver may prefer it there, and a laptop downloads "
        "hundreds of megabytes that it cannot use. A package with only GPU builds is right to leave `__cuda` "
        "out."
    ),
    fix="Add `__cuda` to the run requirements of the CUDA variants.",
)

VARIANT_TIE = Rule(
    name="variant-tie",
    severity="warning",
    summary="Builds that one machine can install rank equally.",
    why=(
        "Solvers rank builds by track features, then version, then build number. After that, conda looks at "
        "the whole environment, while mamba and rattler look at dependency versions and upload times. So the "
        "same command gives different builds with different tools, or after a rebuild. `check` passes over "
        "builds that a better one always outranks, and a tie between MPI implementations."
    ),
    fix="Give the build that users should get a higher build number than the others.",
)

CPU_BUILD_ON_GPU = Rule(
    name="cpu-build-on-gpu",
    severity="warning",
    summary="A machine gets the CPU build although it could install a GPU build.",
    why=(
        "A newer version, a higher build number or fewer track features wins whatever the hardware. Users "
        "then compute on the CPU with no sign that anything is wrong. Some feedstocks do this on purpose."
    ),
    fix="Publish GPU builds of every version, with higher build numbers than the CPU builds.",
)

CPU_BUILD_FORCED = Rule(
    name="cpu-build-forced",
    severity="warning",
    summary="Another requested package rules out every GPU build that the machine could use.",
    why=(
        "The solver takes the CPU build to satisfy both, and says nothing. Often the other package depends "
        "on `cpuonly` or on a CPU build, or was built against a version that has no GPU build."
    ),
    fix="Leave that package out, loosen its spec, or give it an environment of its own.",
)

PLACEHOLDER_BUILD = Rule(
    name="placeholder-build",
    severity="warning",
    summary="An empty build stands in for a library that the system is expected to provide.",
    why=(
        "The `external` builds of MPI are for clusters with their own. They depend on almost nothing, so a "
        "solver falls back on them when the real builds conflict. Programs then fail to find libmpi."
    ),
    fix="Unless the system has it, ask for a real build: one with a hash for a name, as in `mpich=*=h*`.",
)

CPU_SWITCH_IGNORED = Rule(
    name="cpu-switch-ignored",
    severity="warning",
    summary="`cpuonly` was requested, but a GPU build was still picked.",
    why=(
        "A package with only `track_features` lowers its own priority and excludes no other package. The GPU "
        "builds must conflict with `cpuonly` for it to have any effect."
    ),
    fix="Add `cpuonly <0a0` to the run constraints of the CUDA variants.",
)

NOT_INSTALLABLE = Rule(
    name="not-installable",
    severity="warning",
    summary="No build can be installed on a kind of machine.",
    why=(
        "Every build needs a newer driver or glibc than the machine has, or the requested packages conflict. "
        "It is only a note on the built-in machines, and an error when no machine at all can install them."
    ),
    fix="Publish a build for that machine, or list only the machines you support in forgeline.toml.",
)

CANNOT_RUN = Rule(
    name="cannot-run",
    severity="error",
    summary="The build that a machine gets, or one of its dependencies, cannot run on that machine's GPU.",
    why=(
        "Solvers see the driver but not the GPU. The installation succeeds, and the first kernel then fails "
        'with "no kernel image is available for execution on the device" (error 209).'
    ),
    fix=(
        "Add the GPU's architecture to the library named. If its toolkit has dropped that GPU, constrain "
        "`__cuda_arch`, and tell users whose solver does not set it to pin `cuda-version`."
    ),
)

SYSTEM_GLIBC_TOO_OLD = Rule(
    name="system-glibc-too-old",
    severity="error",
    summary="Binaries need a newer glibc than the machine has.",
    why=(
        'The loader refuses them with "version `GLIBC_2.28\' not found". Usually the environment was '
        "installed on a newer system, such as a cluster's login node, or a package does not declare its need."
    ),
    fix="Use a newer system, or a container of one.",
)

PROCESSOR_TOO_OLD = Rule(
    name="processor-too-old",
    severity="error",
    summary="A binary needs instructions that the machine's processor does not have.",
    why=(
        "It dies with `Illegal instruction`. Solvers know of the need only where the package depends on "
        "`_x86_64-microarch-level`, and an environment may be installed on one machine and used on another. "
        "It is a warning where only part of the binary needs them, since that part may never be run."
    ),
    fix="Use a build for an older processor. In a recipe, declare the level with x86_64-microarch-level.",
)

TOOLKIT_JIT = Rule(
    name="toolkit-jit",
    severity="warning",
    summary="The toolkit's own libraries would be compiled at run time for a GPU newer than that toolkit.",
    why=(
        "They are huge and were never tested on that GPU. cuBLAS 10.0 on a Hopper GPU takes minutes to start "
        "and can then report success with a wrong product."
    ),
    fix="Publish a build with a toolkit that supports this GPU, and rank it higher.",
)
