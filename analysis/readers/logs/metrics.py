"""Which of the logs' metrics is the score."""

import re
from collections.abc import Iterable

import numpy as np

from analysis.model.errors import InputError, listing
from analysis.readers.columns import missing_metric, scored_on_by_name
from analysis.readers.reading import Curves, Log

# Each tool's usual score and its `scored_on`, the closest to our evaluations first.
_USUAL = {
    "eval/mean_reward": "",
    "eval_episode_return": "",
    "r": "training",
    "charts/episodic_return": "training",
    "train_episode_return": "training",
    "rollout/ep_rew_mean": "training_mean",
}


def plain(metric: str) -> str:
    """As in the names of TensorBoard's downloads."""
    return re.sub(r"[/.\s]", "_", metric.lower())


def series_of(log: Log, metric: str) -> Curves | None:
    found = (curves for name, curves in log.series.items() if curves and plain(name) == plain(metric))
    return next((curves for curves in found if np.isfinite(curves["score"]).any()), None)


def scored_on(log: Log, metric: str) -> str:
    """Empty for evaluations, and for a plain table, whose reader has said what it could."""
    if log.tool == "dopamine":
        return "training"
    usual = {plain(name): protocol for name, protocol in _USUAL.items()}
    return usual.get(plain(metric), scored_on_by_name(metric)) if log.tool else ""


def choose_metrics(cells: list[list[Log]], score: str) -> list[str]:
    """One for each cell of one tool's logs: the same for all, where they have one in common."""
    usable = [_usable(cell, score) for cell in cells]
    if not any(usable):
        logs = [log for cell in cells for log in cell]
        offered = _offered(logs)
        awaited = (score, *_USUAL, "value") if score in ("score", "return") else (score,)
        if offered and set(map(plain, offered)).isdisjoint(map(plain, awaited)):
            raise missing_metric(logs[0].path, score, offered)
        return [score] * len(cells)  # nothing is logged yet, and each run is listed for that
    filled = list(filter(None, usable))
    common = next((metric for metric in filled[0] if all(metric in own for own in filled)), None)
    return [common or (own or filled[0])[0] for own in usable]


def _usable(cell: list[Log], score: str) -> list[str]:
    def logged(metrics: Iterable[str]) -> list[str]:
        return [metric for metric in metrics if any(series_of(log, metric) for log in cell)]

    if (exact := logged([score])) or score not in ("score", "return"):
        return exact
    if usual := logged(metric for metric, protocol in _USUAL.items() if protocol or score == "score"):
        return usual
    offered = logged(_offered(cell))
    likely = [metric for metric in offered if re.search("return|reward|score|^value$", metric, re.IGNORECASE)]
    if score == "return":
        likely = [metric for metric in likely if scored_on(cell[0], metric)]
    if len(likely) > 1:
        raise InputError(
            f"{cell[0].path}: the score may be {listing(map(repr, likely))}. Choose with --score."
        )
    return likely


def _offered(logs: list[Log]) -> list[str]:
    return sorted({name for log in logs for name in log.series})
