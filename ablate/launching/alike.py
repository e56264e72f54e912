"""Jobs that differ only in what does not change the time of a step share one timing."""

from ablate.config import Config
from ablate.storage.identity import all_settings

# Numbers in the arithmetic, lengths that `seconds_needed` multiplies by, and where things go.
_FREE = {
    *("seed", "lr", "gamma", "clip_rewards", "loss_reduction", "q.init", "replay.alpha", "replay.beta"),
    *("target.tau", "head.v_min", "head.v_max", "explore.temperature", "explore.sigma"),
    *("munchausen.alpha", "munchausen.tau", "rmsprop", "adam", "lr_schedule", "replay.capacity"),
    *("steps", "learn_start", "epsilon.start", "epsilon.steps", "eval.every", "eval.held_out"),
    *("out", "checkpoint", "wandb"),
}
_RARE_COPY = 10  # steps between copies to the target, from which they no longer show
_first: dict[str, Config] = {}


def first_alike(config: Config) -> Config:
    settings = all_settings(config) | {
        "target.period": min(config.target.period, _RARE_COPY),
        "grad_clip": config.grad_clip is None,
    }
    free = _FREE | {*config.unused}
    key = repr([item for item in settings.items() if free.isdisjoint((item[0], item[0].partition(".")[0]))])
    return _first.setdefault(key, config)
