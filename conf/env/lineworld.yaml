# @package _global_
# Five cells in a row. Q* is known, so this checks the learner itself.
env: {name: lineworld, max_episode_steps: 100}
game: lineworld
q: {convs: [], hidden: [64]}
history: 1
gamma: 0.9
optimizer: adam
loss: mse
loss_reduction: mean
lr: 1.0e-3
steps: 10000
learn_start: 32
update_every: 1
replay: {capacity: 1000}
target: {period: 100, tau: 0.01}
explore: {temperature: 0.1}
epsilon: {start: 0.1, end: 0.1, steps: 1}
eval: {every: 500, steps: 100, epsilon: 0.0, held_out: 100}
