# What every environment starts from. docs/environments.md describes these.
env:
  action_repeat: null # the game's own
  noop_max: 0
  sticky: 0.0
  life_terminal: false
  kwargs: {}
  wrappers: []
  layout: auto
  pixel_scale: null
  action_mask: false
