# conda-smithy's settings. `forgeline ci rerender` runs it on a copy of this tree.
conda_build_tool: rattler-build
conda_install_tool: micromamba
conda_build:
  error_overlinking: true
  pkg_format: "2"
conda_forge_output_validation: true
github:
  branch_name: main
  tooling_branch_name: main
