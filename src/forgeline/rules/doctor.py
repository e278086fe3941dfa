"""Rules that `forgeline doctor` reports: an installed environment does not work on a machine."""

from forgeline.findings import Rule

GPU_UNAVAILABLE = Rule(
    name="gpu-unavailable",
    severity="error",
    summary="No program can use a GPU: the driver is absent or broken, or it sees no device.",
    why=(
        "Packages then fail to start, or compute on the CPU without saying so. The usual causes are a driver "
        "update without a reboot, a job or container without a GPU, and CUDA_VISIBLE_DEVICES. It is a "
        "warning where no GPU build is installed, or where there is no driver and no package depends on one."
    ),
    fix="Use a machine with an NVIDIA GPU and its driver.",
)

DRIVER_TOO_OLD = Rule(
    name="driver-too-old",
    severity="error",
    summary="An installed package needs a newer NVIDIA driver than the machine has.",
    why=(
        "Machine code needs a driver of its toolkit's major version, and fails with error 35 otherwise. PTX "
        "needs a driver as new as its toolkit, and fails with error 222."
    ),
    fix="Update the driver, or install builds for an older CUDA.",
)

SLOW_FIRST_START = Rule(
    name="slow-first-start",
    severity="warning",
    summary="A package has only PTX for the GPU, which the driver must compile first.",
    why=(
        "That takes seconds to minutes, and looks like a hang. The driver caches the result in ~/.nv, so it "
        "happens again in each new container, and after a driver update."
    ),
    fix="Wait for it once. In containers, keep CUDA_CACHE_PATH on a volume.",
)

NOT_CHECKED = Rule(
    name="not-checked",
    severity="note",
    summary="`doctor` could not check something.",
    why=(
        "It reads only conda's packages, not pip's, and cannot see kernels that are compiled at run time. "
        "Finding a better build needs the environment's channels."
    ),
    fix="Run it online. Give pip's libraries to `forgeline audit` by their paths.",
)
