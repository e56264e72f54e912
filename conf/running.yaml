# How a run is carried out. None of these is part of its identity.
out: runs
report: null
variants: [""] # in a study: a list of override lines, each swept in turn
per_game: null # in a study: a line of overrides for each game that needs its own
device: auto
threads: auto
cuda_graph: false
checkpoint: {every_s: 300, keep: auto}
wandb: {project: ablate, entity: null}

hydra:
  output_subdir: null
  job: {name: ablate, chdir: false}
  sweep:
    dir: ${out}/.sweeps/${now:%Y-%m-%d_%H-%M-%S}
