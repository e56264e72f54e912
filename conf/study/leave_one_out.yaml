# @package _global_
# The paper's recipe, and the recipe with one part left out at a time.
defaults:
  - override /env: atari
  - override /hydra/launcher: local

report: ${out}/report
seed: [0, 1, 2, 3, 4]
variants:
  - ""
  - replay=off
  - target=off
  - q=linear
  - clip_rewards=false
  - history=1
  - env.action_repeat=1
  - env.life_terminal=false
  - loss=mse
