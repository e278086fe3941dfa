schema_version: 1

context:
  version: "0.2.0"

package:
  name: forgeline
  version: ${{ version }}

# Only what the wheel is made of, so that editing the docs or the core does not rebuild this package.
source:
  - path: ../../src/forgeline
    target_directory: src/forgeline
    filter:
      exclude: ["**/*.pyc"]
  - path: ../../pyproject.toml
  - path: ../../LICENSE

build:
  number: 0
  noarch: python
  script:
    - touch README.md  # pyproject.toml names it
    - ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation
  python:
    entry_points:
      - forgeline = forgeline.cli:main

requirements:
  host:
    - python ${{ python_min }}.*
    - hatchling >=1.27
    - pip
  # A test compares these with pyproject.toml.
  run:
    - python >=${{ python_min }}
    - charset-normalizer >=3.3
    - click >=8.2
    - conda-package-streaming >=0.12
    - jinja2 >=3.1
    - lxml >=5
    - lz4 >=4
    - packaging >=24
    - pefile >=2024.8
    - platformdirs >=4
    - py-rattler >=0.26,<0.27
    - pyelftools >=0.32
    - pyyaml >=6
    - requests >=2.32
    - rich >=13
    - zstandard >=0.23

tests:
  - package_contents:
      files:
        - site-packages/forgeline/py.typed
        - site-packages/forgeline/builders/tool_locks/rattler-build.lock
  - script:
      - pip check
      - forgeline --help
      - forgeline nvcc --cuda 13.0 -- -arch=sm_90
      # The worker that holds py-rattler starts, and works with this build of it.
      - python -c "from forgeline.conda.solver import Solver; assert Solver().detected_virtual_packages()"
    requirements:
      run:
        - python ${{ python_min }}.*
        - pip

about:
  summary: Build, check and audit conda variant matrices of C++ and CUDA libraries
  license: BSD-3-Clause
  license_file: LICENSE
