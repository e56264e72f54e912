"""Everything that a cohort in training consists of, and the rows that it records."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch

from ablate.config import Config
from ablate.envs.lanes import Episode, Lanes, evaluation_width
from ablate.learning.build import build_agent
from ablate.state import MemberArrays, State
from ablate.storage.records import Record
from ablate.training.diagnostics import Diagnostics
from ablate.training.evaluation import Evaluation, random_scores
from ablate.training.held_out import gather_held_out


class Cohort(MemberArrays):
    saved = ("_returns", "_episodes")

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
        self.agent = build_agent(self.members, self.games.spec, newest_frames, device)
        self.diagnostics = Diagnostics(self.config, self.agent, held_out)
        self.step = 0
        self.evaluation: Evaluation | None = None  # the one under way
        self._returns, self._episodes = np.zeros(len(records)), np.zeros(len(records), np.int64)
        self._logged_step = 0
        self._clock = (0, time.monotonic())

    @property
    def failures(self) -> dict[int, Exception]:
        """The members whose games went wrong."""
        return {member: error for failures in self._watched for member, error in failures.items()}

    @property
    def alive(self) -> np.ndarray:
        """A diverged or failed member stays in the cohort's arrays, but nothing more is recorded of it."""
        failures = self.failures
        return np.array([r.diverged_at is None and n not in failures for n, r in enumerate(self.records)])

    def _mark_diverged(self, finite: np.ndarray) -> None:
        for member in np.flatnonzero(self.alive & ~finite).tolist():
            self.records[member].diverged_at = self.step

    def count(self, episodes: list[Episode]) -> None:
        for episode in episodes:
            member = episode.lane // self.config.actors
            self._returns[member] += episode.score
            self._episodes[member] += 1

    def log_training(self) -> None:
        config, learner = self.config, self.agent.learner
        losses = learner.take_losses()
        self._mark_diverged(np.isfinite(losses) & learner.online.finite())
        updates = config.updates_by(self.step) - config.updates_by(self._logged_step)
        speed = (self.step - self._clock[0]) / max(1e-9, time.monotonic() - self._clock[1])
        for member in np.flatnonzero(self.alive).tolist():
            row = {
                "step": self.step,
                "episodes": int(self._episodes[member]),
                "return": float(self._returns[member] / self._episodes[member]),
                "loss": float(losses[member] / updates),
                "epsilon": config.epsilon_at(self.step),
                "steps_per_s": round(speed, 1),
            }
            self.records[member].add("train", row)
        self._returns[:], self._episodes[:] = 0, 0
        self._logged_step, self._clock = self.step, (self.step, time.monotonic())

    def _new_evaluation(self) -> Evaluation:
        if self._evaluation_games is None:
            width = evaluation_width(self.config, self.games.spec)
            self._evaluation_games = Lanes(self.members, width, self._threads)
            self._watched.append(self._evaluation_games.failures)
        return Evaluation(self.members, self._evaluation_games, self.agent.q_values, self.step, self.alive)

    def evaluate(self, pause: Callable[[], None]) -> None:
        """Carries on with the evaluation under way, if there is one."""
        began, measures = time.monotonic(), self.diagnostics.on_held_out()
        self._mark_diverged(np.isfinite(measures["q_mean"]))
        self.evaluation = self.evaluation or self._new_evaluation()
        self.evaluation.play(pause)
        updates, measures = self.config.updates_by(self.step), measures | self.diagnostics.take()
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
        self._clock = (self._clock[0], self._clock[1] + time.monotonic() - began)

    def state(self, member: int) -> State:
        return super().state(member) | {
            "step": self.step,
            "logged_step": self._logged_step,
            "agent": self.agent.state(member),
            "games": self.games.state(member),
            "diagnostics": self.diagnostics.state(member),
            "evaluation": self.evaluation and self.evaluation.state(member),
            "record": self.records[member].state(),
        }

    def restore(self, member: int, state: State) -> None:
        super().restore(member, state)
        self.step, self._logged_step = state["step"], state["logged_step"]
        self.agent.restore(member, state["agent"])
        self.games.restore(member, state["games"])
        self.diagnostics.restore(member, state["diagnostics"])
        self.records[member].restore(state["record"])
        if state["evaluation"]:
            self.evaluation = self.evaluation or self._new_evaluation()
            self.evaluation.restore(member, state["evaluation"])
        self._clock = (self.step, time.monotonic())
