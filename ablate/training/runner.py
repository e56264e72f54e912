"""Taking claimed runs from their start or their last save to their final files."""

import io
from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.game import GameChanged
from ablate.errors import cause
from ablate.interrupts import StopRequest
from ablate.learning.device import take_device
from ablate.progress import Progress, say
from ablate.storage.archive import Damaged
from ablate.storage.files import replacing
from ablate.storage.identity import cell_label
from ablate.storage.records import Record
from ablate.storage.tracking import Mirror
from ablate.sweeps.prepare import spec_of
from ablate.training import saves
from ablate.training.checkpoint import Checkpoints
from ablate.training.cohort import Cohort
from ablate.training.loop import train
from ablate.training.supervisor import Supervisor
from ablate.training.training_on import take_over


def train_runs(members: Sequence[Config], threads: int, stop: StopRequest) -> None:
    """If some fail, the first error is raised once the others have finished."""
    label, pending, errors = cell_label(members[0]), list(members), []
    for reason in take_over(members):
        say(f"{label}: {reason}", error=True)
    while pending:
        group = pending
        try:
            group, save = saves.next_to_train(pending)
            with np.errstate(all="ignore"):  # a diverged member's NaNs, and means of nothing
                errors += _train_together(group, save, threads, stop)
        except Damaged as damage:
            say(saves.discard_damaged(damage), error=True)
            continue
        except Exception as error:
            if isinstance(error, GameChanged) and saves.is_a_shorter_runs(save, group[0]):
                say(
                    f"{label}: starting afresh, since the game now plays otherwise than in the shorter run.",
                    error=True,
                )
                for member in group:
                    saves.drop(member)
                continue
            errors.append(error)
        pending = [member for member in pending if member not in group]
    if errors:
        raise errors[0]


def _train_together(
    members: list[Config], save: str | None, threads: int, stop: StopRequest
) -> list[Exception]:
    """Returns the errors of the members that failed alone."""
    config, cohort = members[0], None
    records = [Record(member, config.device, threads) for member in members]
    with closing(Mirror(stop)) as mirror:
        try:
            device = take_device(config, spec_of(config), threads)
            for record in records:
                record.device = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
            cohort = Cohort(records, device, threads)
            checkpoints = Checkpoints(cohort)
            checkpoints.resume(save)
            if save:
                origin = (
                    "training on from the finished run at"
                    if saves.is_a_shorter_runs(save, config)
                    else "resuming from"
                )
                say(f"{cell_label(config)}: {origin} step {cohort.step:,}", error=True)
            progress = Progress(cell_label(config), config.steps, len(members), config.warm_up_steps)
            with closing(progress):
                supervisor = Supervisor(cohort, checkpoints, progress, stop)
                for record in records:
                    record.open()
                supervisor.report()
                mirror.follow([(record.config, record.rows) for record in records])
                train(cohort, supervisor.pause, resumed=save is not None)
                supervisor.report_failures()
                progress.show(config.steps)
            checkpoints.save_last()
            _finish(cohort, progress.steps_per_s)
            return list(cohort.failures.values())
        except Damaged:
            raise
        except Exception as error:
            for index, record in enumerate(records):
                with suppress(OSError):  # the disk may be the cause
                    if not record.is_done:
                        step, own = (cohort.step, cohort.failures.get(index, error)) if cohort else (0, error)
                        record.set_status("failed", step, error=cause(own))
            raise


def _finish(cohort: Cohort, steps_per_s: float | None) -> None:
    learner, failures = cohort.agent.learner, cohort.failures
    for index, record in enumerate(cohort.records):
        if index in failures:
            continue
        model = io.BytesIO()  # torch would report a full disk as an error of its own
        torch.save(learner.online.state_dict(index), model)
        with replacing(record.folder / "model.pt") as file:
            file.write(model.getbuffer())
        record.open()  # the rows were only appended; this puts them on the disk for certain
        record.set_status("finished" if record.diverged_at is None else "diverged", cohort.step, steps_per_s)
        saves.tidy(record.config)
