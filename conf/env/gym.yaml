# @package _global_
# Any Gymnasium environment with discrete actions. What is null is chosen from the environment.
env: {name: gym, max_episode_steps: null}
game: CartPole-v1
q: {convs: null, hidden: null}
history: null
gamma: null
clip_rewards: false
optimizer: adam
loss: mse
loss_reduction: mean
batch_size: 64
lr: 1.0e-3
steps: 60000
learn_start: 1000
update_every: 1
replay: {capacity: 100000}
target: {period: 250, tau: 0.005}
explore: {temperature: 0.1}
epsilon: {end: 0.05, steps: 10000}
eval: {every: 2500, steps: 2500, epsilon: 0.0}
