# One process for each job, on this machine. With n_jobs at -1, as many run at once as cores and memory allow.
defaults:
  - joblib
n_jobs: -1
batch_size: 1
