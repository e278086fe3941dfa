"""Rules that `forgeline audit` reports: a package's binaries do not match its metadata."""

from forgeline.findings import Rule

MISSING_LIBRARY = Rule(
    name="missing-library",
    severity="error",
    summary="A binary needs a library that is not in the package, its run dependencies or the system.",
    why=(
        "The loader refuses the binary on any machine that does not happen to have the library. Where the "
        "binary is a plug-in, its program often carries on without it, so a GPU build silently uses the CPU. "
        "The system is assumed to provide only glibc and the NVIDIA driver. It is a warning for libraries "
        "that most machines have, such as libGL, and for a CUDA library that is opened by name. It is a note "
        "where the recipe allows the library to be missing, or an optional dependency provides it."
    ),
    fix="Ship the library, or add the package that provides it to the host and run requirements.",
)

UNUSED_DEPENDENCY = Rule(
    name="unused-dependency",
    severity="warning",
    summary="The package depends on a library that none of its files links or opens by name.",
    why=(
        "Every user downloads the library for nothing, and its pin restricts what the package can be "
        "installed with. Often it also means that the build did not find the library, and left a feature "
        "out. In an installed environment it is a note."
    ),
    fix="Drop it from the requirements, or list it under ignore_run_exports if only its headers are used.",
)

BAD_RPATH = Rule(
    name="bad-rpath",
    severity="warning",
    summary="A binary's run path points outside the environment, or misses a library that the binary needs.",
    why=(
        "An absolute entry names a folder on the build machine. A relative or empty one loads code from the "
        "user's working directory. A library that the run path does not reach is loaded from the system, "
        "or not found. It is an error where a program in bin/ cannot reach the package's own library."
    ),
    fix="Use only entries that start with $ORIGIN and stay in the environment, such as $ORIGIN/../lib.",
)

GLIBC_FLOOR = Rule(
    name="glibc-floor",
    severity="error",
    summary="A binary needs a newer glibc than the package declares.",
    why=(
        "The solver installs the package on the older system, where it fails with \"version `GLIBC_2.28' not "
        'found". It is a warning where the package declares no glibc at all and needs more than 2.17.'
    ),
    fix="Add stdlib('c') to the build requirements, and set c_stdlib_version to the glibc that is needed.",
)

SHIPS_DRIVER_LIBRARY = Rule(
    name="ships-driver-library",
    severity="error",
    summary="The package contains a library that belongs to the NVIDIA driver.",
    why=(
        "libcuda and the other driver libraries must match the kernel module of the machine. A copy or a "
        "stub in lib/ is loaded in place of the real one, and breaks CUDA for the whole environment. "
        "Elsewhere in the package it is a warning; folders named stubs or compat are meant for such files."
    ),
    fix="Leave the file out. Link against the stub at build time, and let the driver provide it at run time.",
)

TWO_OPENMP_RUNTIMES = Rule(
    name="two-openmp-runtimes",
    severity="warning",
    summary="Binaries load two OpenMP runtimes that are not links to one file.",
    why=(
        "Each runtime starts a thread per core and has its own locks, and Intel's and LLVM's abort the "
        "process when they detect another copy. It is an error where one binary loads two runtimes that "
        "abort."
    ),
    fix=(
        "Link one runtime and ship no copy of it; or depend on '_openmp_mutex * *_llvm', which makes them "
        "one library."
    ),
)

WRONG_BLAS = Rule(
    name="wrong-blas",
    severity="error",
    summary="The package is labelled with one BLAS and links another.",
    why=(
        "Users choose a BLAS by the build string, for its speed or its licence, and get the other. Usually "
        "the build system searched for any BLAS and took the first. It is a warning where the package links "
        "both, or links the generic libblas and does not pin it to the labelled one. `check`, `build` and "
        "`env lock` warn before that, where a variant's environment is solved with another BLAS."
    ),
    fix="Tell the build system which BLAS to use (BLA_VENDOR in CMake), and keep the other out of host.",
)

CUDA_IN_CPU_PACKAGE = Rule(
    name="cuda-in-cpu-package",
    severity="error",
    summary="A package labelled CPU links CUDA, contains GPU code, or depends on the toolkit.",
    why=(
        "The CPU build is for machines with no driver, and for users who do not want the download. Usually "
        "the build system found a toolkit on the build machine and switched CUDA on. It is an error where "
        "the build string says cpu and a binary was compiled by nvcc or links a CUDA library."
    ),
    fix="Switch CUDA off explicitly when cuda_compiler_version is None, and leave out its packages.",
)

NO_GPU_CODE = Rule(
    name="no-gpu-code",
    severity="error",
    summary="A package is labelled CUDA, and its binaries show no sign of it.",
    why=(
        "Users install the toolkit and still compute on the CPU. Usually the build script switches CUDA on "
        "for a version that is no longer in the matrix. Signs are GPU code, CUDA source, a CUDA library that "
        "is linked or opened by name, and a dependency that is itself a CUDA build. It is a warning where "
        "the dependencies could not be read."
    ),
    fix="Switch CUDA on whenever cuda_compiler_version is not None, and fail the build if it is not found.",
)

CUDA_MAJOR_MISMATCH = Rule(
    name="cuda-major-mismatch",
    severity="error",
    summary="A recipe or package is built with one major version of CUDA and depends on another.",
    why=(
        "CUDA's libraries change their names with each major version. A binary linked against "
        "libcudart.so.12 cannot load in an environment with CUDA 13."
    ),
    fix="Derive every CUDA pin from cuda_compiler_version, and use the toolkit of the build environment.",
)

GPU_GAP = Rule(
    name="gpu-gap",
    severity="warning",
    summary="A desktop or data-centre GPU that the package's toolkit supports cannot run it.",
    why=(
        'The package installs there, and its first kernel fails with "no kernel image is available". '
        "Machine code (SASS) runs only within its own generation, PTX only on newer GPUs, and sm_53, sm_62, "
        "sm_72 and sm_87 are Jetson chips. It is an error for GPUs named with --target-gpu or in "
        "forgeline.toml."
    ),
    fix="Add the architectures to the build, or PTX for the oldest of them.",
)

NO_FORWARD_PTX = Rule(
    name="no-forward-ptx",
    severity="warning",
    summary="A binary contains no PTX that a later generation of GPUs could compile.",
    why=(
        "Machine code (SASS) runs only within its own generation, and so does PTX for an `a` or `f` target. "
        "With plain PTX, the driver compiles the kernels for GPUs that did not exist when the package was "
        "built."
    ),
    fix="Add PTX for the newest architecture: in CMAKE_CUDA_ARCHITECTURES, leave -real off the last entry.",
)

PTX_NEEDS_NEWER_DRIVER = Rule(
    name="ptx-needs-newer-driver",
    severity="warning",
    summary="PTX, or code compressed with zstd, needs a newer driver than the package accepts.",
    why=(
        "Minor-version compatibility lets machine code from CUDA 12.9 run on any CUDA 12 driver, but it does "
        "not cover PTX. An older driver fails with error 222, although the install succeeded. Code that is "
        "compressed with zstd needs a CUDA 12.4 driver."
    ),
    fix="Add machine code for those GPUs, or require a driver as new as the toolkit through __cuda.",
)

CORRUPT_PACKAGE = Rule(
    name="corrupt-package",
    severity="error",
    summary="The archive or a binary in it is damaged, or the files differ from info/paths.json.",
    why=(
        "Installers refuse such a package, or install files that cannot be loaded. It is a warning for files "
        "that paths.json does not list, for damaged binaries outside bin/ and lib/, which may be test data, "
        "and for files that changed in an installed environment."
    ),
    fix="Download or build the package again.",
)

UNCHECKED_LIBRARIES = Rule(
    name="unchecked-libraries",
    severity="note",
    summary="Some of the run dependencies were not read, so some checks were skipped.",
    why=(
        "To tell whether a library is missing, the audit solves the run dependencies and reads their file "
        "lists. It cannot with --offline, or where the channels do not have the dependencies. To check "
        "symbols it needs their binaries, which only --deep downloads."
    ),
    fix="Run the audit online with --deep, and name each channel that the dependencies come from with -c.",
)

UNDEFINED_SYMBOL = Rule(
    name="undefined-symbol",
    severity="error",
    summary="A binary uses a symbol that none of the libraries that are loaded with it defines.",
    why=(
        "The program or the import fails with `undefined symbol`. Usually a dependency dropped the symbol "
        "and kept its soname. Weak symbols, and those that a plug-in or a Python module takes from its host,"
        " are fine. For a library on its own it is a warning, since a program that links it may define the "
        "symbol."
    ),
    fix="Pin the dependency to versions that have the symbol, or link the library that defines it.",
)

SYMBOL_VERSION = Rule(
    name="symbol-version",
    severity="error",
    summary="A binary needs a symbol version, such as GLIBCXX_3.4.32, that the installed library lacks.",
    why=(
        "The loader refuses the binary with `version ... not found`. It was linked against a newer build of "
        "the library than the one that gets installed, often a compiler's own libstdc++."
    ),
    fix="Require the version of the library that the package was built with, or build with an older one.",
)

PIN_TOO_LOW = Rule(
    name="pin-too-low",
    severity="warning",
    summary="The package does not load with the lowest versions that its requirements admit.",
    why=(
        "A fresh install works, but the solver may keep an older dependency that is already in an "
        "environment, or that another package asks for. There a library, symbol or symbol version is "
        "missing."
    ),
    fix="Raise the lower bound to the version that the package was built with, as run_exports would.",
)

WRONG_ARCHITECTURE = Rule(
    name="wrong-architecture",
    severity="error",
    summary="A binary is for another processor than the package's platform, or is in a noarch package.",
    why=(
        "It cannot run where the package is installed. Usually a cross build used the build machine's "
        "compiler. Cross toolchains and sysroots are expected to hold such files."
    ),
    fix="Use the cross compiler that $CC and $CMAKE_ARGS name, or make the package platform-specific.",
)

CPU_INSTRUCTIONS = Rule(
    name="cpu-instructions",
    severity="warning",
    summary="The code needs a newer processor than the package declares, and does not check for one.",
    why=(
        "On an older processor it dies with `Illegal instruction`. The usual cause is -march=native, which "
        "builds for whichever machine ran the build."
    ),
    fix=(
        "Remove -march=native and its like, select the code at run time, or declare the level with "
        "x86_64-microarch-level."
    ),
)

EXECUTABLE_STACK = Rule(
    name="executable-stack",
    severity="warning",
    summary="A shared library asks for an executable stack.",
    why=(
        "Since glibc 2.41, dlopen refuses such a library, so a Python import or a plug-in fails. The usual "
        "cause is an assembly file without a .note.GNU-stack section."
    ),
    fix="Link with -Wl,-z,noexecstack, or run `patchelf --clear-execstack` on the file.",
)

CLOBBERED_FILE = Rule(
    name="clobbered-file",
    severity="warning",
    summary="Two packages that are installed together have a file at the same path.",
    why="Whichever is linked last wins, and removing either one deletes the file.",
    fix="Do not install the bundled copy: use the package that owns the path, or move yours.",
)

BUILD_PATH = Rule(
    name="build-path",
    severity="warning",
    summary="A CMake, pkg-config or other installed file names a path on the build machine.",
    why=(
        "The installer rewrites only the host prefix. A path into the build prefix, the work folder or the "
        "sysroot does not exist for users, so building against the package fails."
    ),
    fix="Use imported targets or paths relative to the prefix, or remove the path from the file.",
)

DANGLING_LINK = Rule(
    name="dangling-link",
    severity="warning",
    summary="A symbolic link leads to a file that neither the package nor its dependencies have.",
    why="Whatever opens the link fails, as a linker does on a libfoo.so that leads nowhere.",
    fix="Ship the target, depend on the package that has it, or leave the link out.",
)

PARTIAL_GPU_CODE = Rule(
    name="partial-gpu-code",
    severity="warning",
    summary="Only some of a binary's kernels have code for a GPU.",
    why=(
        "The driver decides for each compilation unit. The program starts, and the other kernels fail with "
        "error 209, `no kernel image is available`, or with error 500 if they are relocatable."
    ),
    fix="Compile every source file and static library for the same architectures.",
)

LOOSE_RUN_EXPORT = Rule(
    name="loose-run-export",
    severity="error",
    summary="A release breaks its ABI within the range of versions that the release before exported.",
    why=(
        "Packages that were built against the earlier release accept this one, and then fail to load. It is "
        "an error if a soname is gone, or a C function that the earlier headers declared. For other symbols, "
        "which may be internal, it is a warning."
    ),
    fix=(
        "Restore what is gone, or give the release a version outside that range. Then tighten run_exports to "
        "what the library promises."
    ),
)

GPU_SUPPORT_LOST = Rule(
    name="gpu-support-lost",
    severity="warning",
    summary="The release before ran on a GPU on which no build of this one does.",
    why="A newer toolkit drops old GPUs, and a shorter list of architectures does so silently.",
    fix="Add the architecture again, or keep a variant with an older toolkit. Otherwise tell your users.",
)

GLIBC_RAISED = Rule(
    name="glibc-raised",
    severity="warning",
    summary="A build needs a newer glibc than its counterpart in the release before.",
    why="Machines with an older system stay on the earlier release, or get another variant of this one.",
    fix="Set c_stdlib_version to the earlier value, if the toolkit allows it. Otherwise tell your users.",
)

DRIVER_RAISED = Rule(
    name="driver-raised",
    severity="warning",
    summary="A build needs a newer NVIDIA driver than its counterpart in the release before.",
    why="Machines with an older driver stay on the earlier release, or get the CPU build of this one.",
    fix="Keep a variant with the earlier toolkit. Otherwise tell your users.",
)

SIZE_JUMP = Rule(
    name="size-jump",
    severity="warning",
    summary="A build has grown by more than half, and by more than 1 MB, since the release before.",
    why="The usual causes are debug information, a library linked statically, and files packaged by mistake.",
    fix="Look at the files that grew. If they are meant to, ignore this rule for the release.",
)

UNCHECKED_RELEASE = Rule(
    name="unchecked-release",
    severity="note",
    summary="A package was not compared with the release before.",
    why="The channel has no earlier release of it, or that release is too large to download or unreadable.",
    fix="If there should be one, check the channel's name and your credentials.",
)
