import pytest

from forgeline.check.positions import TextPositions, YamlPositions, section_keys
from forgeline.model.outputs import Output

RECIPE = """\
context:
  name: demo
  host: zlib
build:
  number: 3
outputs:
  - staging:
      name: shared
    requirements:
      host:
        - libzip
  - package:
      name: lib${{ name }}
    inherit: shared
    tests:
      - requirements: {run: [zlib]}
        script: nvcc -arch=sm_35
    requirements:
      run:
        - if: blas == "zlib"
          then: openblas
        # zlib
        - zlib
      host: [mkl,
             zlib]
    build:
      script: |
        cmake .  # sm_35 is gone
        nvcc -arch=sm_35
  - if: unix
    then:
      "requirements": {"host": ["zlib"]}
      package: {name: "${{ name | lower }}-python"}
"""


def output(name):
    recipe = {"context": {"name": "demo"}}
    return Output(name=name, version="1", build="0", build_number=0, subdir="linux-64", recipe=recipe)


@pytest.mark.parametrize(
    ("name", "keys", "text", "line"),
    [
        ("libdemo", section_keys("run"), "zlib", 23),
        ("libdemo", section_keys("host"), "zlib", 25),
        ("libdemo", section_keys("host"), "libzip", 11),
        ("libdemo", section_keys("host"), "absent", 24),
        ("libdemo", section_keys("test"), "zlib", 16),
        ("libdemo", section_keys("run_constraints"), "", 18),
        ("libdemo", ["script"], "sm_35", 29),
        ("libdemo", ["number"], "", 5),
        ("libdemo", ["string"], "", 12),
        ("demo-python", section_keys("host"), "zlib", 32),
        ("unknown", section_keys("host"), "mkl", 24),
    ],
)
def test_a_position_follows_the_structure_and_not_the_order_of_lines(write, name, keys, text, line):
    positions = YamlPositions(write({"recipe.yaml": RECIPE}) / "recipe.yaml")
    assert positions.find(*keys, text=text, output=output(name)).line == line


def test_an_alias_leads_to_its_anchor(write):
    file = write({"recipe.yaml": "a: &libs\n  - zlib\nrequirements:\n  host: *libs\n"}) / "recipe.yaml"
    assert YamlPositions(file).find("requirements", "host", text="zlib").line == 2


def test_a_meta_yaml_is_searched_by_line(write):
    text = "{% set a = 1 %}\noutputs:\n  - name: a\n    script: x\n  - name: b\n    script: x  # [linux]\n"
    positions = TextPositions(write({"meta.yaml": text}) / "meta.yaml")
    assert [positions.find("script", text="x", output=output(name)).line for name in "ab"] == [4, 6]
