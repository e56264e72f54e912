# What every environment shares. conf/env/ adds each one's own hyperparameters.
defaults:
  - _self_
  - running
  - environment
  - env: catch
  - replay: "on" # quoted, or YAML reads a boolean
  - target: "on"
  - q: auto
  - double: "off"
  - dueling: "off"
  - head: scalar
  - explore: epsilon
  - munchausen: "off"
  - optimizer: null # each environment names its own
  - wandb: "off"
  - study: null
  - override hydra/launcher: local
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
gamma: 0.99
batch_size: 32
clip_rewards: true
n_step: 1
actors: 1
lr_schedule: constant
grad_clip: null
optimizer: rmsprop
loss: huber
loss_reduction: sum
precision: fp32
rmsprop: {decay: 0.95, eps_inside: 0.01, eps_outside: 0.0}
sgd: {momentum: 0.9} # without it, steps at these learning rates are a tenth of RMSProp's
adam: {beta1: 0.9, beta2: 0.999, eps: 1.0e-8}
replay: {window: null, alpha: 0.6, beta: 0.4}
target: {gradient: false}
q: {init: paper, norm: none}
head: {atoms: null, v_min: null, v_max: null} # null is chosen for the game
explore: {sigma: 0.5}
munchausen: {alpha: 0.9, tau: 0.03}
epsilon: {start: 1.0, end: 0.1}
eval: {epsilon: 0.05, held_out: 500}
