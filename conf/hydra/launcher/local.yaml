# One process for each job, on this machine. With n_jobs at -1, as many run at once as cores and memory allow.
_target_: LocalProcesses
n_jobs: -1

# Hydra's joblib launcher has these too. They are accepted, and change nothing.
backend: null
prefer: null
require: null
verbose: null
timeout: null
pre_dispatch: null
batch_size: null
temp_folder: null
max_nbytes: null
mmap_mode: null
