import pytest

from forgeline.errors import InputError
from forgeline.feedstock import find_feedstock

TREE = dict.fromkeys(
    [
        "conda_build_config.yaml",
        "recipe/recipe.yaml",
        "recipe/meta.yaml",
        "recipe/variants.yaml",
        "recipe/mpi/recipe.yaml",
    ],
    "",
)


def outline(feedstock):
    return [(r.name, r.file.name, [path.name for path in r.variant_files]) for r in feedstock.recipes]


@pytest.mark.parametrize("start", ["", "recipe", "recipe/recipe.yaml"])
def test_from_the_root_the_folder_or_the_file(write, start):
    root = write(TREE)
    feedstock, both = find_feedstock(root / start), ["conda_build_config.yaml", "variants.yaml"]
    assert (feedstock.root, outline(feedstock)) == (
        root,
        [("", "recipe.yaml", both), ("mpi", "recipe.yaml", both)],
    )


def test_conda_build_by_option_or_by_file(write):
    root = write(TREE)
    assert find_feedstock(root, "conda-build") == find_feedstock(root / "recipe/meta.yaml")
    top, add_on = outline(find_feedstock(root, "conda-build"))
    assert (top, add_on[1]) == (("", "meta.yaml", ["conda_build_config.yaml"]), "recipe.yaml")


def test_a_linked_variant_file_counts_once_and_a_broken_link_is_an_error(write):
    root = write(TREE)
    (root / "recipe/conda_build_config.yaml").symlink_to("../conda_build_config.yaml")
    assert len(find_feedstock(root).recipes[0].variant_files) == 2
    (root / "conda_build_config.yaml").unlink()
    with pytest.raises(InputError, match="is a link to"):
        find_feedstock(root)


@pytest.mark.parametrize(
    ("path", "builder", "cause"),
    [
        ("absent", None, "does not exist"),
        ("conda_build_config.yaml", None, "neither a recipe.yaml"),
        ("empty", None, "holds no recipe.yaml"),
        ("recipe/mpi", "conda-build", "has no meta.yaml"),
    ],
)
def test_what_is_no_feedstock(write, path, builder, cause):
    with pytest.raises(InputError, match=cause) as raised:
        find_feedstock(write(TREE | {"empty/README": ""}) / path, builder)
    assert raised.value.fix


def test_a_folder_within_a_feedstock_points_to_it(write):
    root = write(TREE | {"src/lib/a.c": ""})
    with pytest.raises(InputError) as raised:
        find_feedstock(root / "src/lib")
    assert f"run the command in {root}," in raised.value.fix


@pytest.mark.parametrize(("name", "meant"), [("recipe.yml", "recipe.yaml"), ("Meta.yaml", "meta.yaml")])
def test_a_misnamed_top_recipe_is_not_passed_over(write, name, meant):
    with pytest.raises(InputError, match=name) as raised:
        find_feedstock(write({f"recipe/{name}": "", "recipe/mpi/recipe.yaml": ""}))
    assert meant in raised.value.fix
