import numpy as np
import pytest
from scipy import sparse

import forgecore
from forgecore import ArgumentError, LimitError, ShapeError, UnavailableError

SQUARE = np.ones((2, 2), np.float32)
READ_ONLY = np.frombuffer(bytes(16), np.float32).reshape(2, 2)


def csr_with(**parts):
    matrix = sparse.csr_array(SQUARE)
    for name, values in parts.items():
        setattr(matrix, name, np.array(values))
    return matrix


MISTAKES = [
    (lambda c: c.matmul(SQUARE, np.ones((3, 2), np.float32)), ShapeError, "2 x 2 by 3 x 2"),
    (lambda c: c.matmul(SQUARE, SQUARE[0]), ShapeError, "must have 2 dimensions"),
    (lambda c: c.matmul(SQUARE, SQUARE.astype(float)), ArgumentError, "b is float64 but must be float32"),
    (lambda c: c.matmul(SQUARE.astype(int), SQUARE), ArgumentError, "not int64"),
    (lambda c: c.matmul(SQUARE.astype(">f4"), SQUARE), ArgumentError, "not >f4"),
    (lambda c: c.matmul(SQUARE, SQUARE, out=SQUARE), ArgumentError, "overlaps"),
    (lambda c: c.matmul(SQUARE, SQUARE, out=READ_ONLY), ArgumentError, "writable"),
    (lambda c: c.matmul(SQUARE, SQUARE, out=SQUARE.copy().T), ArgumentError, "C-contiguous"),
    (lambda c: c.matmul(SQUARE, SQUARE, beta=1), ArgumentError, "beta"),
    (lambda c: c.spmm(sparse.csc_array(SQUARE), SQUARE), ArgumentError, "tocsr"),
    (lambda c: c.spmm(csr_with(indices=[0, 1, 0, 2]), SQUARE), ArgumentError, r"columns\[3\] is 2"),
    (lambda c: c.spmm(csr_with(indices=[0, 1, 0, 2**32]), SQUARE), LimitError, "32-bit"),
    (lambda c: c.spmm(csr_with(indptr=[0, 2, 9]), SQUARE), ShapeError, "indptr"),
    (lambda c: c.bias_activation(SQUARE, np.ones(3, np.float32), "relu"), ShapeError, "1 x 3"),
    (lambda c: c.bias_activation(SQUARE, SQUARE[0], "gelu"), ArgumentError, "relu, sigmoid"),
    (lambda c: c.fill_random(SQUARE.copy(), seed=-1), ArgumentError, "seed"),
    (lambda c: c.zeros((-1, 2)), ShapeError, "negative"),
    (lambda c: c.zeros((2**31, 1)), LimitError, "2\\^31"),
    (lambda c: c.zeros((2**64 + 1, 1)), ArgumentError, "out of range"),
    (lambda c: c.zeros((2**29, 2**29)), MemoryError, "out of"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_a_mistake_raises_with_its_cause(context, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(context)
    assert np.array_equal(context.matmul(SQUARE, SQUARE), 2 * SQUARE)


@pytest.mark.parametrize("part", ["indptr", "indices", "data"])
def test_spmm_does_not_write_over_its_sparse_input(context, part):
    a = sparse.csr_array(SQUARE)
    out = getattr(a, part)[:2].view(np.float32).reshape(2, 1)
    with pytest.raises(ArgumentError, match="overlaps"):
        context.spmm(a, SQUARE[:, :1], out=out)
    assert np.array_equal(a.toarray(), SQUARE)


def test_a_bias_that_overlaps_out_is_left_unchanged(context):
    out = np.zeros((2, 2), np.float32)
    with pytest.raises(ArgumentError, match="overlaps"):
        context.bias_activation(SQUARE, out[1], "relu", out=out)
    assert not out.any()

    bias = context.zeros((1, 2))
    with pytest.raises(ArgumentError, match="overlaps"):
        context.bias_activation(context.upload(SQUARE[:1]), bias, "relu", out=bias)
    assert not bias.numpy().any()


def test_a_demanded_gpu_is_never_replaced_by_the_cpu():
    with pytest.raises(UnavailableError):
        forgecore.Context("cuda", device=1000)


def test_only_a_gpu_build_warns_when_it_uses_the_cpu(recwarn):
    assert forgecore.Context(device=1000).backend == "cpu"
    expected = [forgecore.FallbackWarning] if forgecore.info()["build"]["cuda"] else []
    assert [warning.category for warning in recwarn] == expected
