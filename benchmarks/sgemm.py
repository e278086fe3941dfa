"""Times the packaged core's float32 matrix product beside the call that it must keep up with.

Run it with the Python of an environment that holds forgecore-python:

    python benchmarks/sgemm.py cpu    2048 x 2048 against cblas_sgemm of the BLAS that the core loaded
    python benchmarks/sgemm.py cuda   8192 x 8192 against PyTorch, both in full float32 and on the GPU
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import forgecore

ROW_MAJOR, AS_IS = 101, 111


@dataclass(frozen=True, kw_only=True)
class Comparison:
    title: str
    size: int
    ours: Callable[[], object]
    theirs: Callable[[], object]
    products: Callable[[], tuple[np.ndarray, np.ndarray]]


def factors(size: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((2, size, size), np.float32)


def against_blas(size: int = 2048) -> Comparison:
    context, blas = forgecore.Context("cpu"), forgecore.info()["cpu"]["blas"]
    (a, b), (ours, theirs) = factors(size), np.zeros((2, size, size), np.float32)
    sgemm = ctypes.CDLL(blas["path"]).cblas_sgemm
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    arguments = (size, size, size, one, a.ctypes, size, b.ctypes, size, zero, theirs.ctypes, size)
    return Comparison(
        title=f"cblas_sgemm of {blas['version']}",
        size=size,
        ours=lambda: context.matmul(a, b, out=ours),
        theirs=lambda: sgemm(ROW_MAJOR, AS_IS, AS_IS, *arguments),
        products=lambda: (ours, theirs),
    )


def against_pytorch(size: int = 8192) -> Comparison:
    context = forgecore.Context("cuda")
    import torch

    torch.set_float32_matmul_precision("highest")  # no TF32, which the core does not use either
    a, b = factors(size)
    our_a, our_b, ours = context.upload(a), context.upload(b), context.zeros((size, size))
    their_a, their_b = torch.from_numpy(a).cuda(), torch.from_numpy(b).cuda()
    theirs = torch.empty_like(their_a)

    def multiply_and_wait() -> None:
        torch.mm(their_a, their_b, out=theirs)
        torch.cuda.synchronize()

    return Comparison(
        title=f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}",
        size=size,
        ours=lambda: context.matmul(our_a, our_b, out=ours),
        theirs=multiply_and_wait,
        products=lambda: (ours.numpy(), theirs.cpu().numpy()),
    )


def median_seconds(sides: list[Callable[[], object]], rounds: int) -> list[float]:
    """The sides take turns at going first, so that drift in the machine's speed hits both alike."""
    times: list[list[float]] = [[] for _ in sides]
    for round_number in range(rounds):
        for side in (0, 1) if round_number % 2 else (1, 0):
            start = time.perf_counter()
            sides[side]()
            times[side].append(time.perf_counter() - start)
    return [statistics.median(samples) for samples in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("--rounds", type=int, default=50)
    options = parser.parse_args()

    comparison = against_blas() if options.backend == "cpu" else against_pytorch()
    comparison.ours()
    comparison.theirs()
    np.testing.assert_allclose(*comparison.products(), atol=5e-3)  # TF32 would be off by 0.1
    ours, theirs = median_seconds([comparison.ours, comparison.theirs], options.rounds)

    print(f"{comparison.size} x {comparison.size}, median of {options.rounds}, against {comparison.title}")
    for name, seconds in (("forgecore", ours), ("reference", theirs)):
        print(f"{name}  {seconds * 1e3:8.2f} ms  {2 * comparison.size**3 / seconds / 1e9:8.0f} GFLOP/s")
    print(f"speed ratio {theirs / ours:.3f}")


if __name__ == "__main__":
    main()
