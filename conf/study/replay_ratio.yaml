# @package _global_
# How often each transition is learned from: batch_size / update_every, from 2 to 32.
defaults:
  - override /env: minatar
  - override /hydra/launcher: local

report: ${out}/report
seed: [0, 1, 2, 3, 4]
steps: 500000
eval: {every: 25000}
hydra:
  sweeper:
    params:
      update_every: 1,2,4,8,16
