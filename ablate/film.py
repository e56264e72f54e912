"""Drawing agents as they play, and writing the drawings as a GIF or an MP4."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ablate.config import Config
from ablate.errors import UsageError
from ablate.policy import Moment, Policy
from ablate.storage.identity import RUNNING_KEYS, flatten, game_label, shown_switches

_WIDTH, _SCREEN, _MARGIN, _LINE = 272, 252, 10, 16  # pixels; even, as MP4 needs
_MOST_BARS, _LETTERS = 18, 40  # letters in a line
_UNSHOWN = {"game", "seed", "eval", *RUNNING_KEYS}
_PAPER, _INK, _BAR, _CHOSEN = "white", "#222222", "#bbbbbb", "#0072b2"


def captions(policies: Sequence[Policy]) -> list[list[str]]:
    """For each agent its game, its switches, and any other setting in which the agents differ. All are as long."""
    settings = [_used_settings(policy.config) for policy in policies]
    same_env = len({policy.config.env.name for policy in policies}) == 1
    lines = []
    for policy, own in zip(policies, settings, strict=True):
        shown = shown_switches(policy.config) | {
            key: value
            for key, value in own.items()
            if same_env and value is not None and any(other.get(key, value) != value for other in settings)
        }
        words = " ".join(f"{key}={value}" for key, value in shown.items())
        lines.append([f"{game_label(policy.config)}, seed {policy.config.seed}", *wrap(words, _LETTERS)])
    return [own + [""] * (max(map(len, lines)) - len(own)) for own in lines]


def _used_settings(config: Config) -> dict[str, Any]:
    flat, unused = flatten(config.model_dump(exclude=_UNSHOWN)), config.unused
    return {key: v for key, v in flat.items() if key not in unused and not key.endswith((".cls", ".source"))}


class Panel:
    """One agent: its caption, its screen, its score and a bar for each action's Q-value."""

    def __init__(self, policy: Policy, caption: list[str], seed: int, epsilon: float | None) -> None:
        self._names, self._caption = policy.spec.action_names, caption
        self._moments = (m for number in count(seed) for m in policy.play(number, epsilon, pictures=True))
        self._font = ImageFont.load_default(12)
        self._low, self._high = 0.0, 1e-6  # the scale only grows, so that bars can be compared over time
        self.height = _SCREEN + (2 + len(caption) + min(len(self._names), _MOST_BARS)) * _LINE + 2 * _MARGIN

    def draw_next(self, canvas: Image.Image, left: int) -> None:
        moment, image = next(self._moments), Image.new("RGB", (_WIDTH, self.height), _PAPER)
        pen = ImageDraw.Draw(image)
        for row, line in enumerate(self._caption):
            pen.text((_MARGIN, _MARGIN + row * _LINE), line, _INK, self._font)
        top = _MARGIN + len(self._caption) * _LINE + 4
        assert moment.picture is not None
        height, width, _ = moment.picture.shape
        zoom = _SCREEN / max(height, width)
        size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
        resampling = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BOX
        screen = Image.fromarray(moment.picture).resize(size, resampling)
        screen = ImageOps.expand(screen, 2, _BAR)  # or white pixels at its edge would merge with the page
        image.paste(screen, ((_WIDTH - screen.width) // 2, top + (_SCREEN - screen.height) // 2))
        pen.text((_MARGIN, top + _SCREEN + 4), f"score {moment.score:g}", _INK, self._font)
        self._draw_bars(pen, moment, top + _SCREEN + 2 * _LINE - 6)
        canvas.paste(image, (left, 0))

    def _draw_bars(self, pen: ImageDraw.ImageDraw, moment: Moment, top: int) -> None:
        self._low, self._high = min(self._low, moment.q.min()), max(self._high, moment.q.max())
        for row, action in enumerate(np.sort(np.argsort(-moment.q)[:_MOST_BARS]).tolist()):
            y, value = top + row * _LINE, moment.q[action]
            start, end = sorted(np.interp([0, value], [self._low, self._high], [96, _WIDTH - 58]))
            pen.text((_MARGIN, y), self._names[action][:13], _INK, self._font)
            pen.rectangle((start, y + 2, end, y + _LINE - 3), _CHOSEN if action == moment.action else _BAR)
            pen.text((_WIDTH - _MARGIN, y), f"{value:.3f}", _INK, self._font, anchor="ra")


def drawings(panels: Sequence[Panel], steps: int) -> Iterator[Image.Image]:
    for _ in range(steps):
        canvas = Image.new("RGB", (_WIDTH * len(panels), max(panel.height for panel in panels)), _PAPER)
        for index, panel in enumerate(panels):
            panel.draw_next(canvas, index * _WIDTH)
        yield canvas


def write_gif(images: Iterator[Image.Image], path: Path, fps: float) -> None:
    indexed = (image.quantize(method=Image.Quantize.FASTOCTREE) for image in images)
    next(indexed).save(
        path, "GIF", save_all=True, append_images=indexed, duration=1000 / fps, loop=0, optimize=False
    )


def write_mp4(images: Iterator[Image.Image], path: Path, fps: float) -> None:
    if find_spec("imageio_ffmpeg") is None:
        raise UsageError("MP4 needs another package. Run pip install imageio-ffmpeg, or write a .gif.")
    from imageio_ffmpeg import write_frames

    first = next(images)
    writer = write_frames(str(path), first.size, fps=fps, quality=7, macro_block_size=2)
    writer.send(None)
    for image in chain([first], images):
        writer.send(image.tobytes())
    writer.close()
