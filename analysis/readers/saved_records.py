"""A study's record inside the CSV that it was saved as, so that the file asks the same questions."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from analysis.model.errors import InputError, listing
from analysis.model.options import Options
from analysis.model.records import Baseline, Record
from analysis.readers.baselines import read_baselines
from analysis.readers.provenance import FORMAT
from analysis.readers.reading import Reading
from analysis.readers.studies import StoredStudy

RECORD_COLUMN = "ablate_study"
_MEND = f"Save the study again, or delete its column {RECORD_COLUMN}."
_ENTRIES = ("format", "name", "command", "factors", "tuned", "until", "options")
_ALREADY_APPLIED = ("where", "score")


def saved_text(record: Record) -> str:
    options = {key: value for key, value in record.options.items() if key not in _ALREADY_APPLIED}
    baselines = record.baselines
    if file := options.pop("baselines", None):  # its folder is private, and of no use elsewhere
        baselines = read_baselines(Path(file), Options.of(record.options))
    entries = FORMAT, record.name, record.command, record.factors, record.tuned, record.until, options
    saved = dict(zip(_ENTRIES, entries, strict=True))
    if baselines:
        saved["baselines"] = {
            game: [random, None if math.isnan(human) else human, source]
            for game, (random, human, source) in baselines.items()
        }
    return json.dumps(saved, ensure_ascii=False)


def saved_study(reading: Reading, of_folders: Sequence[StoredStudy]) -> StoredStudy | None:
    """The study that the saved files and the folders' records share. A table may not make us open other files."""
    studies = [_parsed(path, text) for path, text in reading.saved_records]
    if not studies or any(_question(other) != _question(studies[0]) for other in of_folders):
        return None
    if any(_question(other) != _question(studies[0]) for other in studies):
        reading.notes.append(
            f"{listing(dict.fromkeys(study.path for study in studies))}: saved from different studies, so no "
            "study's comparisons or labels apply. For a study's own report, name its file alone."
        )
        return None
    if name := studies[0].options.pop("baselines", None):  # a file's name, without its scores
        reading.notes.append(
            f"The study had the baselines {name}, which its CSV does not hold. See --baselines."
        )
    return studies[0]


def _question(study: StoredStudy) -> tuple:
    return study.name, study.options, repr(sorted(study.baselines.items()))  # as text, NaN equals NaN


def _parsed(path: Path, text: str) -> StoredStudy:
    try:
        stored = json.loads(text)
        study = StoredStudy(path, {key: stored[key] for key in _ENTRIES} | {"runs": []}, _MEND)
        study.baselines = {game: _baseline(*own) for game, own in dict(stored.get("baselines", {})).items()}
        if isinstance(study.options.get("labels", {}), Mapping):
            return study
    except ValueError, TypeError, KeyError, RecursionError, OverflowError:
        pass
    raise InputError(f"{path}: the column {RECORD_COLUMN} holds no study's record. {_MEND}")


def _baseline(random: float, human: float | None, source: str) -> Baseline:
    if not math.isfinite(random) or (human is not None and not math.isfinite(human)) or random == human:
        raise ValueError("no scale")
    return Baseline(random, math.nan if human is None else human, str(source))
