import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse, special, stats

import forgecore

ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": special.expit,
    "tanh": np.tanh,
    "softmax": lambda x: special.softmax(x, axis=1),
}
LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda x: np.repeat(x, 2, axis=1)[:, ::2]]


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 2), (3, 0, 2), (1, 1, 1), (33, 65, 17)])
def test_matmul_equals_numpy_in_any_layout(context, normal, assert_close, m, k, n):
    a, b = normal(m, k), normal(k, n)
    for left in LAYOUTS:
        for right in LAYOUTS:
            assert_close(context.matmul(left(a), right(b)), a @ b)


def test_matmul_accumulates_into_out(context, normal, assert_close):
    a, b, c = normal(4, 5), normal(5, 3), normal(4, 3)
    expected = 2 * a @ b - c
    assert context.matmul(a, b, alpha=2, beta=-1, out=c) is c
    assert_close(c, expected)


def test_contiguous_arrays_are_not_copied(context, normal):
    a, out = normal(300, 300), normal(300, 300)
    a.flags.writeable = False
    csr = sparse.csr_array(a)
    tracemalloc.start()
    context.matmul(a, a.T, out=out)
    context.spmm(csr, a, out=out)
    context.softmax(out, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 4


def test_resident_matrices_give_resident_results(context, normal, assert_close):
    a, b = normal(6, 7), normal(7, 3)
    result = context.softmax(context.matmul(context.upload(a), context.upload(b)))
    assert isinstance(result, forgecore.Matrix)
    assert_close(result.numpy(), special.softmax(a @ b, axis=1))


def test_a_matrix_outlives_its_context(context, normal, assert_close):
    a = normal(3, 3)
    assert_close(forgecore.Context(context.backend).upload(a).numpy(), a)


@pytest.mark.parametrize("density", [0, 0.1, 1])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_spmm_equals_scipy(context, normal, rng, assert_close, density, index_type):
    a, b = sparse.csr_array(normal(41, 29) * (rng.random((41, 29)) < density)), normal(29, 7)
    a.indptr, a.indices = a.indptr.astype(index_type), a.indices.astype(index_type)
    assert_close(context.spmm(a, b), a @ b)


@pytest.mark.parametrize("per_row", [1, 3, 50])
def test_spmm_adds_repeated_entries_in_any_order(context, normal, rng, assert_close, per_row):
    count = 41 * per_row
    parts = normal(count), rng.integers(9, size=count), np.arange(0, count + 1, per_row)
    a, b = sparse.csr_array(parts, shape=(41, 9), copy=True), normal(9, 7)
    assert_close(context.spmm(a, b), a.toarray() @ b)
    assert np.array_equal(a.data, parts[0])
    assert np.array_equal(a.indices, parts[1])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_bias_activation_equals_scipy(context, normal, assert_close, activation):
    x, bias = normal(9, 300), normal(300)
    expected = ACTIVATIONS[activation](x + bias)
    assert_close(context.bias_activation(x, bias, activation), expected)
    context.bias_activation(x, bias, activation, out=x)
    assert_close(x, expected)


def test_softmax_takes_large_values(context, normal, assert_close):
    x = 1000 * normal(5, 77)
    assert_close(context.softmax(x), special.softmax(x, axis=1))


@pytest.mark.parametrize(("distribution", "scipy_name"), [("uniform", "uniform"), ("normal", "norm")])
def test_random_numbers_fit_their_distribution(context, dtype, distribution, scipy_name):
    x = context.fill_random(np.empty((101, 101), dtype), distribution, seed=3)
    assert stats.kstest(x.ravel(), scipy_name).pvalue > 1e-4
    assert np.array_equal(x, context.fill_random(np.empty_like(x), distribution, seed=3))


def test_threads_may_share_a_context(context, normal, assert_close):
    inputs = [normal(40, 40) for _ in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for a, square in zip(inputs, pool.map(lambda a: context.matmul(a, a), inputs), strict=True):
            assert_close(square, a @ a)
