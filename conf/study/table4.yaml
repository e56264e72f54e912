# @package _global_
# Extended Data Table 4: the full agent against a linear one. The conv runs are table3's own.
defaults:
  - override /env: atari
  - override /hydra/launcher: local

report: ${out}/report
seed: [0, 1, 2, 3, 4]
hydra:
  sweeper:
    params:
      game: breakout,enduro,riverraid,seaquest,space_invaders
      q: conv,linear
      lr: 6.25e-5,2.5e-4,1e-3
