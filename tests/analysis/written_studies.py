"""Run folders with the scores that a test chooses, and studies' records of them."""

import json

from tests.analysis.made_up_studies import make_runs, write_folders

LUCK = (0.0, 0.3, -0.2, 0.1, -0.3, 0.2, -0.1, 0.05)


def scored(config, final, early=None, seeds=range(4), evaluations=8, **run_entries):
    """A cell that scores `early` until its last evaluation. Each cell's seeds have their own small luck."""
    config = dict(config)
    made = make_runs(
        [config.pop("game", "catch")], [config], max(seeds) + 1, [config.get("lr", 0.001)], evaluations
    )
    for seed in seeds:
        luck = LUCK[(seed + len(repr(config))) % len(LUCK)]
        levels = [0, *[final if early is None else early] * (evaluations - 1), final]
        rows = zip(made[seed]["rows"], levels, strict=True)
        made[seed]["rows"] = [
            row | {"score": level and level + luck, "overestimation": ""} for row, level in rows
        ]
        made[seed] |= run_entries
    return [made[seed] for seed in seeds]


def write_study(out, runs, search_runs=(), **entries):
    """Returns the record's path."""

    def folders(name, own):
        return [
            str(path.parent.relative_to(out)) for path in write_folders(out / name, own).rglob("run.json")
        ]

    record = {"format": 1, "name": "mine", "command": "study=mine", "tuned": ["lr"]} | entries
    record["runs"] = folders("runs", runs) + entries.get("absent", [])
    if search_runs:
        record["search"] = entries["search"] | {"runs": folders("search", search_runs)}
    (out / "mine.study.json").write_text(json.dumps(record))
    return out / "mine.study.json"


def primary(study, measure="final"):
    return study.effects[study.effects["primary"] & (study.effects["measure"] == measure)]


def means(study, by, measure="final"):
    return study.cells[study.cells["measure"] == measure].set_index(by)["mean"].round().to_dict()
