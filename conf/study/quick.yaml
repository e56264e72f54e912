# @package _global_
# All eight cells on the built-in game, in a few minutes on two cores.
defaults:
  - override /env: catch
  - override /hydra/launcher: local

report: ${out}/report
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
lr: [4.0e-4, 2.0e-3, 1.0e-2, 5.0e-2]
margin: 0.1 # one ball in twenty: a catch scores 1 and a miss −1
hydra:
  sweeper:
    params:
      q: conv,linear
      replay: on,off
      target: on,off
