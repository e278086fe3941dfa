import subprocess

import numpy as np
import pytest
from scipy import special

import forgecore


@pytest.fixture
def layers(normal):
    return [(normal(6, 11), normal(11), "relu"), (normal(11, 3), normal(3), "softmax")]


@pytest.fixture
def saved(context, dtype, layers, tmp_path):
    model = forgecore.Model(context, dtype)
    for layer in layers:
        model.add_layer(*layer)
    model.save(tmp_path / "modèle 1.pb")
    return tmp_path / "modèle 1.pb"


def reference(layers, x):
    (w1, b1, _), (w2, b2, _) = layers
    return special.softmax(np.maximum(x @ w1 + b1, 0) @ w2 + b2, axis=1)


def test_a_loaded_model_equals_numpy(context, dtype, layers, saved, normal, assert_close):
    model, x = forgecore.Model.load(context, saved), normal(20, 6)
    assert (model.dtype, model.inputs, model.outputs) == (dtype, 6, 3)
    assert_close(model(x), reference(layers, x))
    assert_close(model(context.upload(x)).numpy(), reference(layers, x))


def test_the_command_reads_the_same_file(context, dtype, layers, saved, normal, assert_close, tmp_path):
    x = normal(4, 6)
    np.savetxt(tmp_path / "x.txt", x, header="samples")
    command = ["forgecore", "eval", "--backend", context.backend, saved, tmp_path / "x.txt"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert_close(np.loadtxt(lines, dtype, delimiter=","), reference(layers, x))


def test_bad_files_and_shapes_raise(context, saved, normal):
    with pytest.raises(forgecore.ShapeError, match="is 2 x 5 but must be 2 x 6"):
        forgecore.Model.load(context, saved)(normal(2, 5))
    with pytest.raises(OSError, match="No such file"):
        forgecore.Model.load(context, saved.with_name("absent"))
    with pytest.raises(forgecore.ArgumentError, match="null byte"):
        forgecore.Model.load(context, f"{saved}\0.old")
    saved.write_bytes(saved.read_bytes()[:-9])
    with pytest.raises(forgecore.FormatError, match=r"modèle 1\.pb: damaged"):
        forgecore.Model.load(context, saved)
