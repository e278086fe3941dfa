import codecs
from pathlib import Path

import pytest

from forgeline import settings
from forgeline.cuda import Version
from forgeline.errors import InputError
from forgeline.findings import Finding

# As the first release reads it. Never edit it: a new version of the format gets a sample of its own.
SAMPLE = Path(__file__).parent / "samples/version-1"
FULL = (SAMPLE / "forgeline.toml").read_text(encoding="utf-8")


def finding(rule, *variants, file=None):
    return Finding(rule=rule, severity="error", message="", variants=variants, file=file)


@pytest.fixture
def load(write):
    return lambda content: settings.load(write({"forgeline.toml": content}))


def test_every_setting_of_version_1_is_read():
    loaded = settings.load(SAMPLE)
    [machine] = loaded.machines
    assert [gpu.name for gpu in loaded.target_gpus] == ["V100", "H100"]
    assert (machine.name, machine.cuda, machine.glibc) == ("cluster", Version(12, 10), Version(2, 17))
    assert loaded.ignores[0].reason == "Either BLAS will do, says Zoë."


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + FULL.encode(),
        FULL.encode("utf-16"),
        FULL.encode("cp1252"),
        FULL.replace("\n", " \r\n"),
    ],
)
def test_as_people_save_it(load, saved):
    assert load(saved) == load(FULL)


def test_it_is_found_above_a_recipe_but_not_outside_the_repository(write):
    root = write({"forgeline.toml": FULL, "recipe/mpi/recipe.yaml": "", "other/.git/HEAD": ""})
    assert settings.load(root / "recipe/mpi").machines
    assert settings.load(root / "other") == settings.Settings()


def test_an_ignore_takes_only_its_own_variants(load):
    findings = [
        finding("variant-tie", "cuda12.8-mkl", "cpu-mkl"),
        finding("variant-tie", "cuda12.8-mkl"),
        finding("variant-tie"),
        finding("cannot-run", "cuda12.8-mkl"),
    ]
    assert load(FULL).apply(findings) == (finding("variant-tie", "cpu-mkl"), *findings[2:])


@pytest.mark.parametrize(
    ("file", "ignored"),
    [("recipe/old-a.sh", True), ("/a/recipe/old-a.sh", True), ("my-recipe/old-a.sh", False), (None, False)],
)
def test_an_ignore_takes_only_its_own_files(load, file, ignored):
    assert (load(FULL).apply([finding("unsupported-arch", file=file)]) == ()) == ignored


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("version = 1", "", 1, "has no version"),
        ("version = 1", "version = 2", 1, "reads only version 1 Upgrade forgeline."),
        ("version = 1", 'version = "0.1.0"', 1, "Write `version = 1`"),
        ("target-gpus", "target_gpus", 2, "Did you mean target-gpus?"),
        ('"H100"', '"H10O"', 2, "Did you mean H100?"),
        ('"unsupported-arch"', '"unsuported-arch"', 10, "Did you mean unsupported-arch?"),
        ('reason = "Never run."', "", 9, "reason is missing or empty"),
        ('"Never run."', '" "', 11, "reason is missing or empty"),
        ('"Never run."', "Never run.", 11, "is not valid TOML"),
        ("cuda = ", "cuda =\xa0", 17, r"'cuda =\xa012.10'"),
        ("files = [", "file = [", 12, "Did you mean files?"),
        ('"recipe/old-*.sh"', "true", 12, "files must be text"),
        ("[machines.cluster]", "[machines]", 17, "machines.cuda must be a table"),
        ("[machines.cluster]", "[[machines]]", 16, "machines must be a table"),
        ("cuda = 12.10", "", 16, "has a GPU but no driver"),
        ("12.10", "550.54", 17, "a driver's own number"),
        ('"2.17"', '"old"', 19, "'old' is not a version"),
    ],
)
def test_a_mistake_has_its_line_and_cause(load, old, new, line, words):
    with pytest.raises(InputError) as raised:
        load(FULL.replace(old, new))
    error = raised.value
    assert error.fix
    assert words in f"{error.message} {error.fix}"
    assert (error.file.endswith("forgeline.toml"), error.line) == (True, line)


def test_a_machine_has_a_processor_level(write):
    folder = write({"forgeline.toml": "version = 1\nmachines = {old = {cpu-level = 2}, usual = {}}"})
    assert [machine.cpu_level for machine in settings.load(folder).machines] == [2, 3]
