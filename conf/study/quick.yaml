# @package _global_
# All eight cells on the built-in game, in minutes.
defaults:
  - override /env: catch
  - override /hydra/launcher: local

report: ${out}/report
seed: [0, 1, 2, 3, 4]
lr: [2.5e-4, 1.0e-3, 4.0e-3]
hydra:
  sweeper:
    params:
      q: conv,linear
      replay: on,off
      target: on,off
