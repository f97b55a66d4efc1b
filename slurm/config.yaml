# The profile that `--profile slurm` finds. Your cluster's own names go in site.yaml, beside this file.
# Never set a key both here and in workflow/profiles/default/config.yaml, which would win.
__use_yte__: true
__definitions__:
  - import subprocess
executor: slurm
jobs: 100
local-cores: 4
keep-going: true
latency-wait: 60
# For a bad node. A training is not retried: it requeues itself at a time limit, and Slurm does after preemption.
retries: 2
slurm-requeue: true
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
# Without an accounting database, the plugin would wait for sacct for ever.
?if subprocess.run("sacct -n -j 1", shell=True, capture_output=True).returncode:
  slurm-status-command: squeue
