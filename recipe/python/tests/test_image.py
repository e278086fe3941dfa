import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from forgecore.image import Archive, Options
from PIL import Image
from scipy import special

import forgecore

OPTIONS = Options(height=8, width=12)


def encoded(pixels, file_format="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format)
    return file.getvalue()


def write_zip(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return path


@pytest.fixture
def pixels(rng):
    return rng.integers(0, 256, (5, 8, 12, 3), np.uint8)


@pytest.fixture
def archive(pixels, tmp_path):
    entries = {f"größe/{index}.png": encoded(image) for index, image in enumerate(pixels)}
    with Archive(write_zip(tmp_path / "images.zip", entries)) as opened:
        yield opened


def test_images_equal_their_pixels(archive, pixels):
    assert archive.names == tuple(f"größe/{index}.png" for index in range(5))
    np.testing.assert_allclose(archive.read(OPTIONS), pixels.transpose(0, 3, 1, 2) / 255, atol=1e-6)
    options = replace(OPTIONS, color="bgr", layout="nhwc", mean=(0.1, 0.2, 0.3), stddev=0.5)
    expected = (pixels[1:3, ..., ::-1] / 255 - options.mean) / 0.5
    np.testing.assert_allclose(archive.read(options, 1, 2), expected, atol=1e-5)
    assert archive.read(replace(OPTIONS, color="grey")).shape == (5, 1, 8, 12)


def test_batches_cover_the_archive(archive):
    batches = list(archive.batches(OPTIONS, 2))
    assert [len(batch) for batch in batches] == [2, 2, 1]
    assert np.array_equal(np.concatenate(batches), archive.read(OPTIONS))


def test_mistakes_raise(archive):
    with pytest.raises(forgecore.ArgumentError, match="the archive has 5"):
        archive.read(OPTIONS, 4, 2)
    with pytest.raises(forgecore.Error, match="height"):
        archive.read(replace(OPTIONS, height=-1))
    archive.close()
    with pytest.raises(forgecore.ArgumentError, match="closed"):
        archive.read(OPTIONS)


def test_damaged_and_oversized_entries_are_named(tmp_path):
    path = write_zip(tmp_path / "bad.zip", {"broken.png": b"not an image"})
    with pytest.raises(forgecore.FormatError, match=r"broken\.png"):
        Archive(path).read(OPTIONS)
    with pytest.raises(forgecore.LimitError, match=r"broken\.png"):
        Archive(path, max_entry_bytes=4).read(OPTIONS)


def test_a_zip_of_images_goes_through_a_model_to_predictions(context, rng, tmp_path):
    colours = ["red", "green", "blue"]
    entries = {"__MACOSX/._photo.jpg": b"junk", "README.txt": b"Each folder is a class."}
    for channel, colour in enumerate(colours):
        for name, file_format, size in [("a.PNG", "PNG", (40, 30)), ("b.jpg", "JPEG", (25, 70))]:
            image = rng.integers(0, 90, (*size, 3), np.uint8)
            image[..., channel] += 150
            entries[f"{colour}/{name}"] = encoded(image, file_format)

    # The first layer averages each channel, and the second picks the brightest.
    averages = np.repeat(np.eye(3, dtype=np.float32), 8 * 12, axis=0) / (8 * 12)
    trained = forgecore.Model(context)
    trained.add_layer(averages, np.zeros(3, np.float32), "relu")
    trained.add_layer(10 * np.eye(3, dtype=np.float32), np.zeros(3, np.float32), "softmax")
    trained.save(tmp_path / "colours.pb")

    with Archive(write_zip(tmp_path / "photos.zip", entries)) as photos:
        batch = photos.read(OPTIONS)
    scores = forgecore.Model.load(context, tmp_path / "colours.pb")(batch.reshape(len(batch), -1))

    assert len(photos) == 6
    assert [colours[best] for best in scores.argmax(axis=1)] == [name.split("/")[0] for name in photos.names]
    np.testing.assert_allclose(scores, special.softmax(10 * batch.mean(axis=(2, 3)), axis=1), atol=1e-4)
