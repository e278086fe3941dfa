"""Channels of empty packages, with the metadata that decides which build a machine gets."""

from forgeline.conda import indexer
from support.channels import add_package

_DRIVERS = {"10.0": "10.0", "12.8": "12", "13.0": "13"}


def build(name, string, number=0, *depends, version="1.0", **more):
    return {
        "name": name,
        "version": version,
        "build": string,
        "build_number": number,
        "depends": depends,
    } | more


def publish(channel, *builds):
    """An indexed channel of the builds, and of a `cuda-version` that constrains the driver."""
    for version, driver in _DRIVERS.items():
        add_package(channel, "cuda-version", version, constrains=[f"__cuda >={driver}"])
    for fields in builds:
        add_package(channel, **fields)
    indexer.index(channel)
    return channel


def well_ranked():
    """CPU and three toolkits, times two BLAS, ranked so that solvers agree; a binding; a switch."""
    builds = [build("cpuonly", "0"), build("core-python", "py_0", 0, "core")]
    for blas_rank, blas in enumerate(("openblas", "mkl")):
        builds.append(build("core", f"cpu_{blas}", 10 * blas_rank))
        for rank, (cuda, arch) in enumerate((("10.0", "3.0"), ("12.8", "5.0"), ("13.0", "7.5")), start=1):
            needs = ["__cuda", f"cuda-version {cuda}.*", *(["__glibc >=2.28"] if rank > 1 else [])]
            constrains = ["cpuonly <0a0", f"__cuda_arch >={arch}"]
            string = f"cuda{cuda.replace('.', '')}_{blas}"
            builds.append(build("core", string, 100 * rank + 10 * blas_rank, *needs, constrains=constrains))
    return builds
