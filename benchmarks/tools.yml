# What the benchmarks compare with. After a change: scripts/forgeline env lock benchmarks/tools.yml
channels:
  - conda-forge
dependencies:
  - binutils
  - cuda-cuobjdump 12.9.*
  - gxx 14.*
  - micromamba 2.*
  - unzip
  - zstd
