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
  - wandb: "off"
  - study: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
gamma: 0.99
batch_size: 32
clip_rewards: true
optimizer: rmsprop
loss: huber
loss_reduction: sum
precision: fp32
rmsprop: {decay: 0.95, eps_inside: 0.01, eps_outside: 0.0}
adam: {beta1: 0.9, beta2: 0.999, eps: 1.0e-8}
replay: {window: null, alpha: 0.6, beta: 0.4}
target: {gradient: false}
q: {init: paper}
epsilon: {start: 1.0, end: 0.1}
eval: {epsilon: 0.05, held_out: 500}
