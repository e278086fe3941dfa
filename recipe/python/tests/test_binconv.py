import numpy as np
import pytest
from scipy import signal

import forgecore
from forgecore import binconv


def reference(images, filters, stride, padding):
    signs = np.pad(np.where(images < 0, -1, 1), [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    maps = [signal.correlate(signs, np.where(one < 0, -1, 1)[None], "valid", "direct") for one in filters]
    return np.concatenate(maps, axis=3)[:, ::stride, ::stride]


@pytest.mark.parametrize(("channels", "stride", "padding"), [(1, 1, 0), (64, 2, 1), (131, 1, 2)])
def test_convolution_equals_scipy(rng, channels, stride, padding):
    images = rng.standard_normal((2, 9, 7, channels), np.float32)
    filters = rng.standard_normal((5, 3, 2, channels), np.float32)
    expected = reference(images, filters, stride, padding)
    for weights in (filters, binconv.pack(filters)):
        assert np.array_equal(binconv.convolve(images, weights, stride=stride, padding=padding), expected)


def test_mistakes_raise():
    images = np.ones((1, 4, 4, 3), np.float32)
    with pytest.raises(forgecore.ShapeError, match="3 channels and the filters 2"):
        binconv.convolve(images, images[..., :2])
    with pytest.raises(forgecore.ArgumentError, match="float32"):
        binconv.pack(images.astype(float))
    with pytest.raises(forgecore.ArgumentError, match="packed signs"):
        binconv.convolve(images, binconv.Packed(words=binconv.pack(images).words, channels=200))


def test_the_kernel_has_a_name():
    assert binconv.kernel() in {"avx2", "baseline"}
