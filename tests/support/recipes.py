"""Small recipes and variant files, written as their parts."""

from textwrap import dedent

COMPILERS = """\
requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - if: cuda_compiler_version != "None"
      then: ${{ compiler('cuda') }}
"""


def recipe(*sections, name="demo", version="1.0"):
    """A recipe.yaml or meta.yaml whose first section is on line 4."""
    head = f'package:\n  name: {name}\n  version: "{version}"\n'
    return head + "".join(dedent(section).strip("\n") + "\n" for section in sections)


def pins(**keys):
    """A variant file with one value a line."""
    lists = {key: values if isinstance(values, list) else [values] for key, values in keys.items()}
    return "".join(f"{key}:\n" + "".join(map(_item, values)) for key, values in lists.items())


def _item(value):
    return (
        "  -\n" + "".join(f"    - {name}\n" for name in value)
        if isinstance(value, tuple)
        else f"  - {value}\n"
    )


def cuda_pins(cuda, *, gcc="14", glibc="2.28", **others):
    """CUDA's values begin on line 2."""
    compilers = {"cxx_compiler": "gxx", "cuda_compiler": "cuda-nvcc", "c_stdlib": "sysroot"}
    return pins(
        cuda_compiler_version=cuda, cxx_compiler_version=gcc, c_stdlib_version=glibc, **compilers | others
    )


def feedstock(recipe_text, pins_text=None, *, file="recipe.yaml", **scripts):
    """Files for the `write` fixture. `build_sh="..."` becomes recipe/build.sh."""
    files = {f"recipe/{file}": recipe_text}
    files |= {"recipe/conda_build_config.yaml": pins_text} if pins_text is not None else {}
    return files | {
        f"recipe/{name.replace('_', '.')}": dedent(text).lstrip("\n") for name, text in scripts.items()
    }


def line_of(finding):
    """The text of the line that a finding or an error points to."""
    with open(finding.file, encoding="utf-8") as stream:  # noqa: PTH123
        return stream.read().split("\n")[finding.line - 1].strip()


NOARCH_OVER_CUDA = """\
{% set number = 1 if cuda_compiler_version == "None" else 201 %}
package: {name: demo-split, version: "1"}
build:
  number: {{ number }}
outputs:
  - name: libdemo
    build:
      string: cuda{{ cuda_compiler_version }}_{{ number }}
    requirements:
      host:
        - cuda-version {{ cuda_compiler_version }}  # [cuda_compiler_version != "None"]
  - name: demo
    script: install.sh
    build:
      noarch: python
    requirements:
      run:
        - {{ pin_subpackage("libdemo") }}
"""
"""A meta.yaml whose Python layer is built in every variant, and goes with any build of its library."""
