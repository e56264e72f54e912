"""The CSV file that TensorBoard offers for one chart of one run."""

import re

import numpy as np

from analysis.model.options import Options
from analysis.model.settings import key_name
from analysis.readers.reading import Log, Reading
from analysis.readers.sheet import Sheet

COLUMNS = ("wall_time", "step", "value")
_SAMPLED_TO = 1000  # TensorBoard's default for each chart
_SAMPLED = (
    "TensorBoard keeps a random 1,000 of a chart's points, and some downloads have that many, so `best` may "
    "be too low. The event files have every point."
)


def read_download(sheet: Sheet, options: Options) -> Reading:
    clock, steps, scores = (sheet.numbers(sheet.require(name, "")) for name in COLUMNS)
    if (stepless := np.isnan(steps) & ~np.isnan(scores)).any():
        raise sheet.error(
            int(stepless.argmax()), sheet.require("step", ""), "is blank beside a score. Fill it in"
        )
    order = np.argsort(clock, kind="stable")
    # Some versions name the file run-RUN-tag-TAG.csv, with underscores for the tag's slashes.
    named = re.fullmatch(r"(?:run[-_])?(.*)-tag-(.+)", sheet.path.stem)
    tag = "Value" if not named or options.score.lower() == "value" else named[2]
    log = Log(
        sheet.path,
        "tensorboard",
        {tag: {"step": steps[order], "score": scores[order]}},
        kind=f"download {tag}",
    )
    log.stem = named[1] if named else sheet.path.stem
    heeded = {"step"} if key_name(options.step or "") == "step" else set()
    return Reading(notes=[_SAMPLED] * (len(sheet) == _SAMPLED_TO), logs=[log], heeded=heeded)
