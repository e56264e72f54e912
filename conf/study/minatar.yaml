# @package _global_
# The paper's five cells on the five MinAtar games.
defaults:
  - override /env: minatar
  - override /hydra/launcher: local

report: ${out}/report
seed: [0, 1, 2, 3, 4]
variants:
  - replay=on,off target=on,off
  - q=linear
hydra:
  sweeper:
    params:
      game: asterix,breakout,freeway,seaquest,space_invaders
