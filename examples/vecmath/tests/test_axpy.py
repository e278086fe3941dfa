import numpy as np
import pytest
import vecmath


@pytest.mark.parametrize("size", [0, 1, 1000])
def test_it_agrees_with_numpy(size):
    x, y = np.arange(size), np.ones(size)
    assert vecmath.axpy(2, x, y).tolist() == (2 * x + y).tolist()


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="length"):
        vecmath.axpy(2, [1, 2], [1])
