# The packaging tools. For the compilers and libraries of a variant, see docs/how-to/environments.md.
name: forgeline-packaging
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.13.*
  - conda-build 26.3.*
  - conda-smithy 3.57.*
  - rattler-build 0.63.*
  - pyyaml
  - pytest
