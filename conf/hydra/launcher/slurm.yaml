# What each job asks of SLURM, for hydra/launcher=slurm and python -m ablate.submit alike. See docs/clusters.md.
defaults:
  - submitit_slurm

partition: null # null leaves the choice to the cluster
account: null
timeout_min: 240 # a job that needs longer saves and requeues itself
cpus_per_task: 4
gpus_per_node: null
mem_gb: 16
array_parallelism: 256 # jobs at once
setup: [] # shell lines to run first, such as "module load cuda"
additional_parameters: {requeue: true} # any other option of sbatch

signal_delay_s: 120 # the warning before the time limit
max_num_timeout: 100 # how often a job may requeue itself
stderr_to_stdout: true
