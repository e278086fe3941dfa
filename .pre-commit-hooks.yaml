- id: forgeline-check
  name: forgeline check
  description: Lint the variant matrix, without solving it.
  entry: forgeline check --no-solve
  language: python
  pass_filenames: false
  files: ^(recipes?|conda[.-]recipe|\.ci_support)/|(^|/)((recipe|meta|variants|conda_build_config)\.yaml|conda-forge\.yml|forgeline\.toml)$
