import pytest

from forgeline.builders.render_cache import cached_render


@pytest.fixture
def renders(home, write):
    """How many of two equal calls had to render."""
    folder = write({"meta.yaml": "number: {{ environ.get('NUMBER', 0) }}", "build.sh": "", "tool": ""})

    def call(request="pins"):
        calls = []
        inputs = {"request": request, "tool": folder / "tool"}
        for _ in range(2):
            assert cached_render(lambda: calls.append(1) or ["made"], folder / "meta.yaml", **inputs) == [
                "made"
            ]
        return len(calls)

    return call


def test_a_render_is_kept_until_an_input_changes(renders, write, monkeypatch):
    assert (renders(), renders(), renders("other pins")) == (1, 0, 1)
    monkeypatch.setenv("UNRELATED", "1")
    assert renders() == 0
    monkeypatch.setenv("NUMBER", "1")
    assert renders() == 1
    for name in ("build.sh", "meta.yaml"):
        write({name: "changed"})
        assert renders() == 1


@pytest.mark.parametrize(
    "text",
    [
        "{% set data = load_file_data('../a.json') %}",
        "${{ load_from_file('a.toml').version }}",
        "${{ git.latest_tag('..') }}",
        "{{ GIT_DESCRIBE_TAG }}",
        "{{ datetime.datetime.now() }}",
        "{% include 'part.yaml' %}",
        "${{ env.get('A' ~ name) }}",
    ],
)
def test_a_recipe_that_looks_elsewhere_is_always_rendered(renders, write, text):
    write({"meta.yaml": text})
    assert renders() == 2


def test_a_damaged_entry_is_rendered_again(renders, tmp_path):
    renders()
    [entry] = (tmp_path / "cache/renders").iterdir()
    entry.write_text("[")
    assert renders() == 1
