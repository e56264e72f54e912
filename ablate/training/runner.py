"""Taking claimed runs from their start or their last save to their final files."""

import io
from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
import torch

from ablate.config import Config
from ablate.errors import cause
from ablate.learning.device import choose_device, set_up_process
from ablate.progress import Progress, say
from ablate.storage.archive import Damaged
from ablate.storage.files import replacing
from ablate.storage.identity import cell_label
from ablate.storage.records import Record
from ablate.storage.tracking import Mirror
from ablate.sweeps.prepare import spec_of
from ablate.training import checkpoint
from ablate.training.cohort import Cohort
from ablate.training.interrupts import StopRequest
from ablate.training.loop import train
from ablate.training.supervisor import Supervisor


def train_runs(members: Sequence[Config], threads: int, stop: StopRequest) -> None:
    if reading := spec_of(members[0]).reading:
        say(f"{members[0].game}: the observation is read as {reading}.", error=True)
    pending = list(members)
    while pending:
        try:
            group, save = checkpoint.next_to_train(pending)
            with np.errstate(all="ignore"):  # a diverged member's NaNs, and means of nothing
                _train_together(group, save, threads, stop)
            pending = [member for member in pending if member not in group]
        except Damaged as damage:
            say(checkpoint.discard_damaged(damage), error=True)


def _train_together(members: list[Config], save: str | None, threads: int, stop: StopRequest) -> None:
    config, cohort = members[0], None
    records = [Record(member, config.device, threads) for member in members]
    with closing(Mirror(stop)) as mirror:
        try:
            device = choose_device(config, spec_of(config))
            set_up_process(device, threads, bool(config.q.cls))
            for record in records:
                record.device = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
            cohort = Cohort(records, device, threads)
            checkpoints = checkpoint.Checkpoints(cohort)
            checkpoints.resume(save)
            if save:
                say(f"{cell_label(config)}: resuming from step {cohort.step:,}", error=True)
            with closing(Progress(cell_label(config), config.steps, len(members))) as progress:
                supervisor = Supervisor(cohort, checkpoints, progress, stop)
                for record in records:
                    record.open()
                supervisor.report()
                mirror.follow([(record.config, record.rows) for record in records])
                train(cohort, supervisor.pause, resumed=save is not None)
                progress.show(config.steps)
            # Should this process die among the last files, the rest of the cohort has no arithmetic left.
            if len(members) > 1:
                checkpoints.save()
            _finish(cohort, progress.steps_per_s)
        except Damaged:
            raise
        except Exception as error:
            for record in records:
                with suppress(OSError):  # the disk may be the cause
                    if not record.is_done:
                        record.set_status("failed", cohort.step if cohort else 0, error=cause(error))
            raise


def _finish(cohort: Cohort, steps_per_s: float | None) -> None:
    learner = cohort.agent.learner
    for index, record in enumerate(cohort.records):
        model = io.BytesIO()  # torch would report a full disk as an error of its own
        torch.save(learner.online.state_dict(index), model)
        with replacing(record.folder / "model.pt") as file:
            file.write(model.getbuffer())
        record.open()  # the rows were only appended; this puts them on the disk for certain
        record.set_status("finished" if record.diverged_at is None else "diverged", cohort.step, steps_per_s)
        checkpoint.drop(record.config)
