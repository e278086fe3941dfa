# What scripts/test needs beside Python packages. After a change: scripts/forgeline env lock scripts/linters.yml
channels:
  - conda-forge
dependencies:
  - actionlint
  - clang-format 22.*
  - shellcheck 0.11.*
