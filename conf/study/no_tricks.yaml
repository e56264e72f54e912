# @package _global_
# Can LayerNorm stand in for the target network, and parallel games for replay? After Gallici et al. 2024.
defaults:
  - override /env: gym

report: ${out}/report
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
hydra:
  sweeper:
    params:
      game: CartPole-v1,Acrobot-v1
      replay: on,off
      target: on,off
      q.norm: none,layer
      actors: 1,16

compare:
  # What each trick is worth to DQN,
  - DQN vs DQN,target=off
  - DQN vs DQN,replay=off
  # what its stand-in is worth without it,
  - DQN,target=off,q.norm=layer vs DQN,target=off
  - DQN,replay=off,actors=16 vs DQN,replay=off
  # and whether the two stand-ins make up for both.
  - No tricks vs DQN
labels:
  games: {CartPole-v1: CartPole, Acrobot-v1: Acrobot}
  factors: {q.norm: LayerNorm}
  cells:
    replay=on,target=on,q.norm=none,actors=1: DQN
    replay=off,target=off,q.norm=layer,actors=16: No tricks
