schema_version: 1

package:
  name: cpuonly
  version: "1.0"

build:
  number: 0
  noarch: generic

tests:
  - script:
      - compgen -G "${PREFIX}/conda-meta/cpuonly-*.json"

about:
  summary: Rules out every GPU build of forgecore
  description: |
    An empty package. Each GPU build constrains `cpuonly <0a0`, which no version meets, so an
    environment that asks for cpuonly gets the CPU build whatever the driver.
  license: BSD-3-Clause
  license_file: LICENSE
