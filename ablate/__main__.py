"""python -m ablate"""

import argparse
import json
from pathlib import Path

from ablate.commands import Parser, run_command
from ablate.launching.starting import built_to_last

HELP = """\
switches (each is independent of the others; the paper's value comes first):
  replay=on|off|prioritized   off learns once from the transitions since the last update
  target=on|off|soft          off bootstraps from the online weights
  q=conv|linear|mlp           the default suits the environment
  double=off|on  dueling=off|on  munchausen=off|on  n_step=1  q.norm=none|layer  actors=1
  head=scalar|categorical|quantile  explore=epsilon|boltzmann|noisy  optimizer=rmsprop|adam|sgd

what to play:
  env=catch|lineworld|atari|minatar|gym     each brings its own hyperparameters
  game=space_invaders                       for env=gym, any Gymnasium id
  env.kwargs.NAME  env.wrappers  env.layout  env.action_mask
  study=quick|table3|table4|minatar|leave_one_out|replay_ratio|rainbow|no_tricks

what to ask (these are keys of a study's file too):
  tune.over=lr=1e-4,1e-3  tune.seeds        search first, and measure each cell at its winner
  until.width=0.2  until.max_seeds          add seeds until the intervals are this narrow
  report=DIR  compare  where  margin  labels    the report, as python -m analysis makes it

other settings (--cfg shows them all; every count is in agent steps):
  seed  lr  lr_schedule  steps  learn_start  update_every  epsilon.start  epsilon.end  epsilon.steps
  batch_size  gamma  history  clip_rewards  grad_clip  loss  precision  sgd.momentum
  replay.capacity  replay.window  target.period  eval.every  eval.steps  eval.epsilon
  out  device  threads  checkpoint.every_s  wandb=off|offline|online  hydra/launcher=local|slurm

examples:
  python -m ablate replay=off target=on                 one run on the built-in game, in seconds
  python -m ablate env=atari game=breakout q=linear     the paper's protocol
  python -m ablate replay=on,off 'seed=range(10)'       a sweep, on all the cores
  python -m ablate study=table3 hydra/launcher=slurm    a whole study on a cluster
  python -m ablate.submit study=table3                  the same, with no process left waiting
  python -m ablate.plan study=table3                    what it will cost
  python -m ablate.status runs                          where it stands
  python -m analysis runs                               tables with intervals

Run the same command again and it finishes what is left."""


def main() -> int:
    parser = Parser("python -m ablate", "Train DQN with its components switched on or off.", HELP)
    parser.add_overrides()
    parser.add_argument(
        "-c", "--cfg", nargs="?", const="job", choices=["job"], help="show the settings and stop"
    )
    parser.add_argument("--job", type=int, metavar="N", help="run only this job, as ablate.plan numbers them")
    parser.add_argument("--order", type=Path, help=argparse.SUPPRESS)  # ablate.submit's jobs, from --first on
    parser.add_argument("--first", type=int, default=0, help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()

    # Imported late, so that --help is instant.
    if arguments.order:
        from ablate.launching.slurm.array import run_ordered

        return run_ordered(arguments.order, arguments.first + arguments.job)

    with built_to_last():
        from ablate.sweeps.sweep import read_sweep

        sweep = read_sweep(arguments.overrides, arguments.config_dir)
    if arguments.cfg:
        from ablate.storage.identity import all_settings, flatten

        question, search = sweep.study.question, sweep.study.search
        config = search.cells[0].candidates[0] if search else sweep.jobs[0][0]
        settings = all_settings(config) | question.options.model_dump(exclude_unset=True)
        for name, section in {"tune": question.search, "until": question.until}.items():
            settings |= flatten({name: section.model_dump()}) if section else {}
        for key, value in settings.items():
            print(f"{key}: {value if isinstance(value, str) else json.dumps(value)}")
        return 0

    if arguments.job is not None:
        from ablate.launching.slurm.array import run_numbered

        return run_numbered(sweep.study, sweep.launcher, arguments.job)

    from ablate.launching.launch import launch

    return launch(sweep)


if __name__ == "__main__":
    run_command(main)
