# The dependencies are listed once, in pyproject.toml.
name: weakloc
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - -e .[dev]
