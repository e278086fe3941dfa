"""What each rank of test_mpi.py runs."""

import numpy as np
import pytest

import forgecore
from forgecore import mpi

assert mpi.ranks() == 2
gradients = np.random.default_rng(0).standard_normal((200, 2, 10, 50), np.float32) + np.float32(0.5)
residual, total = np.zeros((2, 10, 50), np.float32)
for step in gradients:
    exact, rough = step[mpi.rank()].copy(), step[mpi.rank()].copy()
    mpi.allreduce(exact)
    np.testing.assert_allclose(exact, step.sum(axis=0), atol=1e-6)
    mpi.allreduce_1bit(rough, residual)
    total += rough
expected = gradients.sum(axis=(0, 1))
assert np.linalg.norm(total - expected) < 0.05 * np.linalg.norm(expected)

# One rank's mistake raises on both, and leaves neither waiting.
with pytest.raises(forgecore.Error):
    mpi.allreduce(np.ones(3, np.float32 if mpi.rank() == 0 else np.float64))
print(f"rank {mpi.rank()} is done")
