# @package _global_
# Extended Data Table 3: replay and the target network, on five games.
defaults:
  - override /env: atari
  - override /hydra/launcher: local

report: ${out}/report
seed: [0, 1, 2, 3, 4]
hydra:
  sweeper:
    params:
      game: breakout,enduro,riverraid,seaquest,space_invaders
      replay: on,off
      target: on,off
      lr: 6.25e-5,2.5e-4,1e-3
