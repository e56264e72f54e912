"""TensorBoard's event files, as CleanRL, Stable-Baselines3 and others write them."""

import re
from array import array
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from analysis.model.settings import settings_of
from analysis.readers.files import UnknownKind, check_rows, check_size
from analysis.readers.reading import Log, Reading

_FRAMING_BYTES = 16  # a record's length and its two checksums
# CleanRL's arguments that say where results go or where the run ran.
_NO_SETTINGS = re.compile(
    r"track|wandb_.*|capture_video|(save|upload)_model|hf_entity|cuda|torch_deterministic"
)


def read_events(path: Path) -> Reading:
    from google.protobuf.message import DecodeError
    from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
    from tensorboard.compat.proto.event_pb2 import Event

    size, read = path.stat().st_size, 0
    config: dict[str, object] = {}
    check_size(path, size)
    points: dict[str, array] = defaultdict(lambda: array("d"))
    started = np.inf
    for rows, record in enumerate(RawEventFileLoader(str(path.absolute())).Load()):
        check_rows(path, rows)
        try:
            event = Event.FromString(record)
        except DecodeError:
            break
        read, started = read + len(record) + _FRAMING_BYTES, min(started, event.wall_time)
        for value in event.summary.value:
            if (number := _number(value)) is not None:
                points[value.tag].extend((event.step, number))
            else:
                config |= _hyperparameters(value)
    if size and not read:
        raise UnknownKind(
            f"{path} is of no known kind: it is named as an event file, but holds no whole event."
        )
    series = {
        tag: dict(zip(("step", "score"), np.array(flat).reshape(-1, 2).T, strict=True))
        for tag, flat in points.items()
    }
    settings = settings_of({key: value for key, value in config.items() if not _NO_SETTINGS.fullmatch(key)})
    log = Log(path, "tensorboard", series, settings, "events", has_config=bool(settings), started=started)
    cut = f"{path} is cut or damaged after {read:,} of its {size:,} bytes. The events before that count."
    return Reading(notes=[cut] * (read < size), logs=[log])


def _number(value: Any) -> float | None:
    """PyTorch writes a scalar as a number, and TensorFlow 2 as a tensor."""
    if value.HasField("simple_value"):
        return value.simple_value
    if value.HasField("tensor") and not value.tensor.tensor_shape.dim:
        from tensorboard.util.tensor_util import make_ndarray

        if value.metadata.plugin_data.plugin_name in ("", "scalars") and not value.tensor.string_val:
            return float(make_ndarray(value.tensor))
    return None


def _hyperparameters(value: Any) -> dict[str, object]:
    """From CleanRL's table of them, or from TensorBoard's own HParams record."""
    if value.tag.removesuffix("/text_summary") == "hyperparameters" and value.tensor.string_val:
        table = value.tensor.string_val[0].decode(errors="replace")
        return dict(re.findall(r"^\|(\w[^|]*)\|(.*)\|$", table, re.MULTILINE)[1:])
    if value.tag == "_hparams_/session_start_info":
        from google.protobuf.json_format import MessageToDict
        from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

        data = HParamsPluginData.FromString(value.metadata.plugin_data.content)
        return dict(sorted(MessageToDict(data.session_start_info).get("hparams", {}).items()))
    return {}


def join_event_files(logs: list[Log]) -> list[Log]:
    """A folder's files continue one another, unless they record different hyperparameters."""
    runs: dict[object, Log] = {}
    latest: dict[str, str] = {}
    for log in sorted(logs, key=lambda log: (log.started, log.path)):
        latest = log.settings or latest
        run = runs.setdefault(frozenset(latest.items()), log)
        run.settings, run.has_config = latest, bool(latest)
        for tag, curves in log.series.items() if run is not log else ():
            earlier = run.series.get(tag)
            run.series[tag] = {k: np.append(earlier[k], v) for k, v in curves.items()} if earlier else curves
    for run in runs.values():
        if "charts/episodic_return" in run.series or run.settings.keys() >= {"exp_name", "total_timesteps"}:
            run.tool = "cleanrl"
        elif run.series.keys() & {"rollout/ep_rew_mean", "eval/mean_reward", "time/fps"}:
            run.tool = "sb3"
    return [run for run in runs.values() if run.series or run.has_config]
