"""The rules on conda-build's format. Each render takes seconds, so each test holds several cases."""

import pytest

from forgeline.check import check_feedstock
from forgeline.feedstock import MatrixOptions
from support.recipes import cuda_pins, feedstock, line_of, pins, recipe

pytestmark = pytest.mark.real

SPLIT = """\
package:
  name: demo-split
  version: "1.0"
requirements:
  build:
    - {{ compiler('cxx') }}
    - {{ compiler('cuda') }}  # [cuda_compiler_version != "None"]
outputs:
  - name: libdemo
    script: install.sh
    requirements:
      host:
        - cuda-version 12.*  # [cuda_compiler_version != "None"]
"""


def test_the_top_level_and_the_outputs_are_both_judged(write):
    rows = cuda_pins(["None", "12.4", "13.0"], flavour=["a", "b"]) + "zlib: [1.2, 1.3]\n"
    scripts = {"build_sh": "export CUDAARCHS=70", "install_sh": 'make "$flavour"'}
    root = write(feedstock(SPLIT, rows, file="meta.yaml", variants_yaml="a: b", **scripts))
    found = check_feedstock(root, options=MatrixOptions(platform="linux-64"), solve=False).findings
    everything = ("cpu", "cuda12.4", "cuda13.0")
    assert {(f.rule, f.severity, f.variants, line_of(f).partition("  #")[0]) for f in found} == {
        ("host-compiler-too-new", "error", ("cuda12.4",), "- 14"),
        ("unsupported-arch", "error", ("cuda13.0",), "export CUDAARCHS=70"),
        ("cuda-major-mismatch", "error", ("cuda13.0",), "- cuda-version 12.*"),
        ("flow-list-selector", "error", everything, "zlib: [1.2, 1.3]"),
        ("key-not-exported", "warning", everything, 'make "$flavour"'),
        ("missing-cuda-virtual", "warning", everything[1:], "requirements:"),
        ("variant-tie", "warning", everything, "- name: libdemo"),
        ("ignored-variant-file", "warning", (), "a: b"),
        ("unused-key", "warning", (), "zlib: [1.2, 1.3]"),
    }


def test_recipes_differ(lint):
    v1 = recipe("""
        requirements:
          host:
            - zlib
            - ${{ mpi }}
          run:
            - numpy >=2
            - ${{ pin_compatible('zlib', upper_bound='x.x') }}
          run_exports:
            - ${{ pin_subpackage('demo', upper_bound='x.x') }}
    """)
    v0 = recipe("""
        build:
          run_exports:
            - {{ pin_subpackage('demo', max_pin='x.x') }}
        requirements:
          host:
            - zlib
            - {{ mpi }}
          run:
            - numpy >=2
            - {{ pin_compatible('zlib', max_pin='x.x') }}
    """)
    files = feedstock(v1, pins(zlib="1.3", mpi=["mpich", "openmpi", "nompi"]), meta_yaml=v0)
    assert not lint("recipes-differ", files)
    drifted = v1.replace(">=2", ">=2.1") + 'build:\n  skip: mpi == "nompi"\n'
    lost, changed = lint("recipes-differ", {"recipe/recipe.yaml": drifted})
    assert lost.message == "meta.yaml has variants that recipe.yaml lacks: nompi"
    assert changed.message == "demo, run: numpy >=2.1 in recipe.yaml, numpy >=2 in meta.yaml"
    assert (changed.variants, line_of(changed)) == (("mpich", "openmpi"), "- numpy >=2.1")
