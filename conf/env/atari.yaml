# @package _global_
# Mnih et al. 2015, as in Extended Data Tables 1, 3 and 4. See docs/protocol.md.
env: {name: atari, action_repeat: 4, noop_max: 30, life_terminal: true, max_episode_steps: 27000}
game: breakout
q: {convs: [[32, 8, 4], [64, 4, 2], [64, 3, 1]], hidden: [512], init: he}
history: 4
lr: 2.5e-4
steps: 10000000
learn_start: 50000
update_every: 4
replay: {capacity: 1000000}
target: {period: 10000, tau: 4.0e-4}
explore: {temperature: 0.01}
head: {v_min: -10.0, v_max: 10.0}
epsilon: {steps: 1000000}
eval: {every: 250000, steps: 135000}
