# Always applied, and it overrides --profile key by key: never set a key both here and in slurm/config.yaml.
cores: all
# A file's name says what produced it, so only a missing file causes work.
rerun-triggers: mtime
# Safe because every output is written atomically.
ignore-incomplete: true
# The default scheduler starts a solver process for every decision.
scheduler: greedy
# A rule only starts its job's process, so it needs none of its own.
force-use-threads: true
