"""Calls the installed C API on archives that zipfile and Pillow make, with Pillow as reference."""

import ctypes
import io
import struct
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_float, c_int32, c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

ARGUMENT, IO, FORMAT, LIMIT = 1, 4, 5, 6
RGB, BGR, GREY = range(3)
NCHW, NHWC = range(2)
LEVEL = 1 / 255

lib = ctypes.CDLL(str(Path(sys.prefix, "lib", "libforgecore_image.so")))
lib.fc_last_error.restype = lib.fc_image_name.restype = c_char_p
lib.fc_image_count.restype = c_int64


class Options(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("height", "width", "resize", "threads")),
        *((name, c_int32) for name in ("color", "layout")),
        *((name, c_float * 3) for name in ("mean", "stddev")),
    )


class StatusError(Exception):
    pass


def check(status):
    if status:
        raise StatusError(status, lib.fc_last_error().decode())


@contextmanager
def fails(status, *words):
    with pytest.raises(StatusError) as caught:
        yield
    assert caught.value.args[0] == status
    for word in words:
        assert word in caught.value.args[1]


class Archive:
    def __init__(self, path, max_entry_bytes=0):
        self.handle = c_void_p()
        check(lib.fc_image_open(bytes(path), c_int64(max_entry_bytes), byref(self.handle)))
        numbers = range(lib.fc_image_count(self.handle))
        self.names = [lib.fc_image_name(self.handle, c_int64(n)).decode() for n in numbers]

    def __del__(self):
        lib.fc_image_close(self.handle)

    def read(self, first=0, count=1, **changes):
        options = Options(**{"height": 24, "width": 32, "layout": NHWC, "stddev": (1, 1, 1)} | changes)
        size, depth = (options.height, options.width), 1 if options.color == GREY else 3
        shape = (*size, depth) if options.layout == NHWC else (depth, *size)
        batch = np.full((count, *shape), np.nan, np.float32)
        span = c_int64(first), c_int64(count)
        check(lib.fc_image_read(self.handle, byref(options), *span, c_void_p(batch.ctypes.data)))
        return batch


@pytest.fixture
def make_zip(tmp_path):
    def make(entries, compression=zipfile.ZIP_DEFLATED):
        path = tmp_path / "Fotos für März.zip"
        with zipfile.ZipFile(path, "w", compression) as archive:
            for name, data in entries.items():
                archive.writestr(name, data)
        return path

    return make


def noise(width=32, height=24, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1"))


def smooth(width=32, height=24):
    return noise(3, 3).resize((width, height), Image.Resampling.BICUBIC)


def encode(image, kind="PNG", **settings):
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


def assert_shows(tensor, image, levels=0):
    expected = np.asarray(image).reshape(tensor.shape) * LEVEL
    np.testing.assert_allclose(tensor, expected, atol=levels * LEVEL + 1e-6)


def patch(path, offset, data):
    """Overwrite bytes of the first entry's record in the central directory."""
    whole = bytearray(path.read_bytes())
    start = whole.index(b"PK\x01\x02") + offset
    whole[start : start + len(data)] = data
    path.write_bytes(whole)


def test_the_core_finds_the_addon():
    address = c_void_p()
    check(lib.fc_addon_symbol(b"image", b"fc_image_read", byref(address)))
    assert address.value == ctypes.cast(lib.fc_image_read, c_void_p).value


def test_lists_only_images_in_name_order(make_zip):
    images = ["./a.png", "B.JPG", "cats/Kätzchen.Jpeg", "dogs\\rex.png", "写真/猫.PNG"]
    clutter = ["cats/", "album.png/", "labels.csv", "Thumbs.db", "cats/.DS_Store", "png"]
    hidden = ["__MACOSX/cats/B.JPG", "._B.JPG", "dogs\\._rex.png", "cats/.thumbnails/a.png"]
    archive = Archive(make_zip(dict.fromkeys([*clutter, *reversed(images), *hidden], b"")))
    assert archive.names == images
    assert lib.fc_image_name(archive.handle, c_int64(len(images))) is None


@pytest.mark.parametrize("spelling", ["Käse".encode("cp437") + b"s", "Käse".encode()])
def test_names_without_the_utf8_flag(make_zip, spelling):
    path = make_zip({"XXXXX.png": encode(noise())})
    path.write_bytes(path.read_bytes().replace(b"XXXXX", spelling))
    assert Archive(path).names[0].startswith("Käse")


def test_an_archive_without_images_is_empty(make_zip):
    archive = Archive(make_zip({}))
    assert archive.names == []
    assert archive.read(count=0).size == 0


def test_zip64(make_zip, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    path = make_zip({f"{n}.png": encode(noise(seed=n)) for n in range(2)})
    assert b"PK\x06\x06" in path.read_bytes()
    assert_shows(Archive(path).read(first=1), noise(seed=1))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_compression_methods(make_zip, method):
    assert_shows(Archive(make_zip({"a.png": encode(noise())}, method)).read(), noise())


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *(("PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        *(("JPEG", mode) for mode in ("RGB", "L", "CMYK")),
        *((kind, "RGB") for kind in ("BMP", "TIFF", "WEBP", "PPM", "GIF")),
    ],
)
def test_formats_and_kinds_of_pixel(make_zip, kind, mode):
    image = smooth().convert(mode)
    if "A" in mode:
        image.putalpha(100)
    file = encode(image, kind)
    tensor = Archive(make_zip({f"a.{kind}": file})).read()
    assert_shows(tensor, Image.open(io.BytesIO(file)).convert("RGB"), 2 if kind == "JPEG" else 0)


def test_sixteen_bit_grey(make_zip):
    grey = smooth().convert("L")
    file = encode(Image.fromarray(np.asarray(grey).astype("u2") * 257))
    assert_shows(Archive(make_zip({"a.png": file})).read(color=GREY), grey)


def test_a_photo_is_turned_upright(make_zip):
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: lying on its side
    file = encode(smooth(24, 32), "JPEG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    assert_shows(Archive(make_zip({"a.jpg": file})).read(), upright, 2)


@pytest.mark.parametrize(
    ("size", "resize", "scaled"),
    [
        ((64, 24), 0, (64, 24)),
        ((96, 192), 0, (32, 64)),
        ((160, 80), 40, (80, 40)),
        ((8, 9), 0, (32, 36)),
        ((1, 1), 0, (32, 32)),
    ],
)
def test_scales_then_crops_the_centre(make_zip, size, resize, scaled):
    image = noise(*size)
    method = Image.Resampling.BOX if scaled < size else Image.Resampling.BILINEAR
    left, top = (scaled[0] - 32) // 2, (scaled[1] - 24) // 2
    expected = image.resize(scaled, method).crop((left, top, left + 32, top + 24))
    assert_shows(Archive(make_zip({"a.png": encode(image)})).read(resize=resize), expected, 2)


def test_channel_order_layout_and_normalisation(make_zip):
    archive = Archive(make_zip({"a.png": encode(noise())}))
    mean, stddev = (0.1, 0.2, 0.3), (0.5, 0.25, 2)
    expected = (np.asarray(noise())[..., ::-1] * LEVEL - mean) / stddev
    tensor = archive.read(color=BGR, layout=NCHW, mean=mean, stddev=stddev)[0]
    np.testing.assert_allclose(tensor, expected.transpose(2, 0, 1), atol=1e-6)
    assert_shows(archive.read(color=GREY), noise().convert("L"), 1)


def test_threads_within_and_across_calls(make_zip):
    images = [noise(seed=n) for n in range(40)]
    archive = Archive(make_zip({f"{n:02}.png": encode(image) for n, image in enumerate(images)}))
    with ThreadPoolExecutor(4) as pool:
        for batch in pool.map(lambda n: archive.read(3, 37, threads=n), [0, 1, 3, 64]):
            assert_shows(batch, np.stack(images[3:]))


@pytest.mark.parametrize(
    "file",
    [b"", b"<html>", encode(noise())[:-900], encode(noise(), "JPEG")[:-200]],
    ids=["empty", "not an image", "cut PNG", "cut JPEG"],
)
def test_the_first_bad_image_is_named_and_the_rest_stay_readable(make_zip, file):
    good = encode(noise())
    archive = Archive(make_zip({"a.png": good, "b/ü.jpg": file, "c.png": b"", "d.png": good}))
    with fails(FORMAT, "März.zip", "b/ü.jpg"):
        archive.read(count=4, threads=4)
    assert_shows(archive.read(first=3), noise())


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_flipped_bit_is_found(make_zip, method):
    path = make_zip({"a.bmp": encode(noise(), "BMP")}, method)
    whole = bytearray(path.read_bytes())
    whole[1000] ^= 1
    path.write_bytes(whole)
    with fails(FORMAT, "a.bmp"):
        Archive(path).read()


@pytest.mark.parametrize(
    ("offset", "data", "status", "words"),
    [
        (24, struct.pack("<I", 100), FORMAT, "declared size"),
        (24, struct.pack("<I", 9000), FORMAT, "declared size"),
        (24, struct.pack("<I", 2**28 + 1), LIMIT, "268435456"),
        (8, b"\x01", FORMAT, "password"),
        (10, b"\x09", FORMAT, "not supported"),
    ],
    ids=["larger than it says", "smaller than it says", "past the limit", "encrypted", "deflate64"],
)
def test_entries_that_cannot_be_unpacked(make_zip, offset, data, status, words):
    path = make_zip({"a.png": encode(noise())})
    patch(path, offset, data)
    with fails(status, "a.png", words):
        Archive(path).read()


def test_the_size_limit_can_be_set(make_zip):
    file = encode(smooth(), "BMP")
    path = make_zip({"a.bmp": file}, zipfile.ZIP_STORED)
    assert_shows(Archive(path, len(file)).read(), smooth())
    with fails(LIMIT, "a.bmp", str(len(file))):
        Archive(path, len(file) - 1).read()


def test_too_many_pixels(make_zip):
    archive = Archive(make_zip({"a.pgm": b"P5 40000 40000 255\n", "b.png": encode(noise(9000, 1))}))
    with fails(LIMIT, "a.pgm"):
        archive.read()
    with fails(LIMIT, "b.png"):
        archive.read(first=1, resize=1000)


def test_files_that_are_no_archive(make_zip, tmp_path):
    cut = make_zip({"a.png": encode(noise())})
    cut.write_bytes(cut.read_bytes()[:-30])
    for path, status in [(cut, FORMAT), (tmp_path / "absent.zip", IO), (tmp_path, IO)]:
        with fails(status, str(path)):
            Archive(path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"first": 1}, "holds 1"),
        ({"first": -1}, "holds 1"),
        ({"height": 0}, "height"),
        ({"resize": 31}, "resize"),
        ({"threads": -1}, "threads"),
        ({"color": 3}, "color"),
        ({"layout": 2}, "layout"),
        ({"mean": (np.nan, 0, 0)}, "mean"),
        ({"stddev": (1, 1, 0)}, "stddev"),
    ],
)
def test_bad_arguments(make_zip, arguments, words):
    with fails(ARGUMENT, words):
        Archive(make_zip({"a.png": encode(noise())})).read(**arguments)
