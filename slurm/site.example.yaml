# Copy this to site.yaml, which Git ignores, and keep what your cluster needs. Every key is optional.
account:            # sbatch --account
qos:                # sbatch --qos
cpu_partition:      # Slurm's default partition, unless given
gpu_partition:      # the default one if it has GPUs, else the one with GPUs and the longest time limit
gpu_type:           # as `sinfo -o %G` spells it, such as a100; any, unless given

# Upper limits. Each is lowered to what the GPU partition's largest node has.
gpus_per_job: 8
cpus_per_gpu: 8
memory_gb_per_gpu: 48
minutes_per_job: 1440

# What one GPU sustains in training. Estimates and time limits use it until a like run has been measured.
tflops: 40
