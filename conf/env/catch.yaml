# @package _global_
# The paper's recipe, scaled down to a game that is learned in seconds.
env: {name: catch, max_episode_steps: 100}
game: catch
q: {convs: [[8, 3, 1]], hidden: [64]}
history: 1
lr: 1.0e-3
steps: 40000
learn_start: 1000
update_every: 4
replay: {capacity: 10000}
target: {period: 400, tau: 0.01}
explore: {temperature: 0.1}
epsilon: {steps: 8000}
eval: {every: 2500, steps: 900}
