schema_version: 1

context:
  version: "1.0.0"

package:
  name: forgecore-python
  version: ${{ version }}

source:
  path: ../../src/forgecore-python
  filter:
    exclude: ["**/*.pyc"]

build:
  number: 0
  noarch: python
  script: ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation

requirements:
  host:
    - python ${{ python_min }}.*
    - hatchling
    - pip
  run:
    - python >=${{ python_min }}
    - forgecore >=1.0.0,<2
    - numpy >=1.26

tests:
  - script:
      - pip check
      - pytest -q -rs -p no:cacheprovider tests
    files:
      recipe:
        - tests/
    requirements:
      run:
        - python ${{ python_min }}.*
        - forgecore-binconv
        - forgecore-image
        - forgecore-mpi
        - pillow
        - pip
        - pytest
        - scipy

about:
  summary: Typed NumPy binding of forgecore and its add-ons
  license: BSD-3-Clause
  license_file: LICENSE
