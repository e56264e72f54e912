"""Everything that a cohort in training consists of, and the rows that it records."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.lanes import Lanes, evaluation_width
from ablate.learning.build import build_agent
from ablate.state import State
from ablate.storage.records import Record
from ablate.training.diagnostics import Diagnostics
from ablate.training.evaluation import Evaluation, random_scores
from ablate.training.held_out import gather_held_out
from ablate.training.training_log import TrainingLog


class Cohort:
    def __init__(self, records: Sequence[Record], device: torch.device, threads: int = 1) -> None:
        self.records, self._threads = records, threads
        self.members: list[Config] = [record.config for record in records]
        self.config = self.members[0]
        self.games = Lanes(self.members, self.config.actors, threads)
        gatherers = self.games if self.config.actors == 1 else Lanes(self.members, threads=threads)
        held_out = gather_held_out(self.members, gatherers)
        self._watched = [gatherers.failures, self.games.failures]
        self._evaluation_games: Lanes | None = None
        newest_frames = held_out.states[:, :, -self.games.frames[0].size :]
        self.agent = build_agent(self.members, self.games.spec, newest_frames, device, threads)
        self.diagnostics = Diagnostics(self.config, self.agent, held_out)
        self.step = 0
        self.evaluation: Evaluation | None = None  # the one under way
        self.log, self._logged_step = TrainingLog(self.config, len(records)), 0
        self.is_over = False  # before its last step, since no member is alive

    @property
    def failures(self) -> dict[int, Exception]:
        """The members whose games went wrong."""
        # A diverged member's game goes on being played, by a network that means nothing.
        return {
            member: error
            for failures in self._watched
            for member, error in failures.items()
            if self.records[member].diverged_at is None
        }

    @property
    def alive(self) -> np.ndarray:
        """A diverged or failed member stays in the cohort's arrays, but nothing more is recorded of it."""
        failures = self.failures
        return np.array([r.diverged_at is None and n not in failures for n, r in enumerate(self.records)])

    def _mark_diverged(self, finite: np.ndarray) -> None:
        for member in np.flatnonzero(self.alive & ~finite).tolist():
            self.records[member].diverged_at = self.step

    def log_training(self) -> None:
        learner = self.agent.learner
        self.log.mark(self.step, losses := learner.loss_totals())
        if self.log.ends_a_row(self.step):
            self._mark_diverged(np.isfinite(losses) & learner.online.finite())
            alive = np.flatnonzero(self.alive).tolist()
            for member in alive:
                self.records[member].add("train", self.log.row(member, self.step, self._logged_step))
            self._logged_step, self.is_over = self.step, not alive

    def _new_evaluation(self) -> Evaluation:
        if self._evaluation_games is None:
            width = evaluation_width(self.config, self.games.spec)
            self._evaluation_games = Lanes(self.members, width, self._threads)
            self._watched.append(self._evaluation_games.failures)
        games, on_gpu = self._evaluation_games, self.agent.learner.online.weights.is_cuda
        return Evaluation(self.members, games, self.agent.q_values, self.step, self.alive, on_gpu)

    def evaluate(self, pause: Callable[[], None]) -> None:
        """Carries on with the evaluation under way, if there is one."""
        with self.log.not_timing():
            self._evaluate(pause)

    def _evaluate(self, pause: Callable[[], None]) -> None:
        measures = self.diagnostics.on_held_out()
        self._mark_diverged(np.isfinite(measures["q_mean"]))
        self.evaluation = self.evaluation or self._new_evaluation()
        self.evaluation.play(pause)
        updates = self.config.updates_by(self.step)
        measures |= self.diagnostics.take(start_anew=self._is_regular(self.step))
        if self.step == 0:
            measures["random_score"] = random_scores(self.members, self.evaluation.games, self.alive)
        spent = {
            "step": self.step,
            "frames": self.step * self.games.spec.frames_per_step,
            "updates": updates,
            "samples": updates * self.config.samples_per_update,
        }
        for member in np.flatnonzero(self.alive).tolist():
            own = {name: float(values[member]) for name, values in measures.items()}
            self.records[member].add("evals", spent | self.evaluation.result(member) | own)
        self.evaluation = None

    def _is_regular(self, step: int) -> bool:
        """Whether a longer run would evaluate there too."""
        return step % self.config.eval.every == 0

    def state(self, member: int) -> State:
        return {
            "step": self.step,
            "logged_step": self._logged_step,
            "log": self.log.state(member),
            "agent": self.agent.state(member),
            "games": self.games.state(member),
            "diagnostics": self.diagnostics.state(member),
            "evaluation": self.evaluation and self.evaluation.state(member),
            "record": self.records[member].state(),
        }

    def restore(self, member: int, state: State) -> None:
        self.step, self._logged_step = state["step"], state["logged_step"]
        self.agent.restore(member, state["agent"])
        self.games.restore(member, state["games"])
        self.diagnostics.restore(member, state["diagnostics"])
        self.records[member].restore(state["record"])
        self.log.restore(member, state["log"])
        if state["log"]["steps"] < self.config.steps:
            self._rewrite_rows(member)
        if state["evaluation"]:
            self.evaluation = self.evaluation or self._new_evaluation()
            self.evaluation.restore(member, state["evaluation"])

    def _rewrite_rows(self, member: int) -> None:
        """A shorter run's rows, as this one would have written them."""
        record, training = self.records[member], self.log.rows_until(member, self.step)
        evaluations = [
            (of, row) for of, row in record.rows if of == "evals" and self._is_regular(row["step"])
        ]
        rows = [*(("train", row) for row in training), *evaluations]
        record.rows = sorted(rows, key=lambda entry: entry[1]["step"])
        self._logged_step = training[-1]["step"] if training else 0
