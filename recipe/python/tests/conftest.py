import numpy as np
import pytest

import forgecore

INFO = forgecore.info()


@pytest.fixture(scope="session", params=["cpu", "cuda"] if INFO["build"]["cuda"] else ["cpu"])
def context(request):
    if request.param == "cuda" and not INFO["cuda"]["available"]:
        pytest.skip(f"GPU: {INFO['cuda']['problem']}")
    return forgecore.Context(request.param)


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def normal(rng, dtype):
    return lambda *shape: rng.standard_normal(shape).astype(dtype)


@pytest.fixture
def assert_close(dtype):
    def check(actual, expected):
        tolerance = 1e-4 if dtype is np.float32 else 1e-12
        assert (actual.dtype, actual.shape) == (dtype, expected.shape)
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)

    return check
