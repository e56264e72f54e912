# @package _global_
# Young and Tian 2019. The evaluation schedule and the episode cap are ours.
env: {name: minatar, sticky: 0.1, max_episode_steps: 10000}
game: breakout
q: {convs: [[16, 3, 1]], hidden: [128]}
history: 1
clip_rewards: false
loss_reduction: mean
rmsprop: {eps_inside: 0.0, eps_outside: 0.01}
lr: 2.5e-4
steps: 5000000
learn_start: 5000
update_every: 1
replay: {capacity: 100000}
target: {period: 1000, tau: 0.001}
explore: {temperature: 0.05}
head: {v_min: -1.0, v_max: 24.0} # rewards are never negative, and seldom one in five steps
epsilon: {steps: 100000}
eval: {every: 125000, steps: 10000}
