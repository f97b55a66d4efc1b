# The project's own pinned tools, so that a hook and CI never disagree.
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: ./run ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: ./run ruff format, language: system, types: [python]}
      - {id: snakefmt, name: snakefmt, entry: ./run snakefmt, language: system, files: ^workflow/(Snakefile|.*\.smk)$}
