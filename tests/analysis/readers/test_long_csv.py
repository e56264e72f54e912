"""Files as people save them, other projects' names, and broken files."""

import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from analysis import InputError
from analysis.model.options import MAX_FILE_BYTES
from tests.analysis.made_up_studies import (
    make_runs,
    one_row,
    results,
    write_csv,
    write_folders,
    write_long_csv,
)

HEADER = "game,replay,seed,step,score\n"


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def on_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVED_AS = {
    "semicolons and decimal commas": semicolons,
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: semicolons(text).replace(";", "\t"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "upper-case header": on_header(str.upper),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,\n  \n", 5) + "\n\n",
    "title": lambda text: "Score by seed, second try\n\n" + text,
    "padded title": lambda text: semicolons("Results,,,,,\n,,,,,\n" + text),
    "a game in capitals once": lambda text: text.replace("catch", "CATCH", 1),
    "spaces": lambda text: text.replace(",", ", "),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "joined with cat": lambda text: text + text,
    "booleans": lambda text: re.sub(r"\boff\b", "FALSE", re.sub(r"\bon\b", "TRUE", text)),
    "thousands marks": lambda text: re.sub(r",(\d)000,", r',"\1,000",', text),
    "German thousands marks": lambda text: re.sub(r";(\d)000;", r";\1.000;", semicolons(text)),
}


@pytest.fixture
def clean(tmp_path):
    return write_long_csv(
        tmp_path / "clean.csv", make_runs(seeds=2, rates=(6.25e-5, 0.001), evaluations=2, every=1000)
    )


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it(clean, how):
    saved = clean.with_name("saved.csv")
    saved.write_bytes(SAVED_AS[how](clean.read_text()).encode())
    assert analysis.load(saved).cells.to_csv() == analysis.load(clean).cells.to_csv()


def test_csv_parquet_and_folders_agree(tmp_path):
    runs = make_runs(["a", "b"], rates=(0.001, 0.01))
    pd.read_csv(write_long_csv(tmp_path / "a.csv", runs)).to_parquet(tmp_path / "a.parquet")
    expected = results(analysis.load(write_folders(tmp_path / "runs", runs)))
    assert (
        results(analysis.load(tmp_path / "a.csv"))
        == results(analysis.load(tmp_path / "a.parquet"))
        == expected
    )


def test_another_projects_names_and_measurements(tmp_path):
    rows = [
        {"task": "Pong", "trial": seed, "use_buffer": buffer, "n": n, "t": t}
        | {"return": 10 * buffer + n + seed, "frames_seen": 4 * t, "td": (seed + t * n) / 7, "odd": t % 2}
        for seed in (0, 1)
        for buffer in (True, False)
        for n in (1, 3)
        for t in range(1, 5)
    ]
    path = write_csv(tmp_path / "theirs.csv", rows)
    study = analysis.load(
        path, game="task", seed="trial", step="t", score="return", factors=["replay=use_buffer"]
    )
    assert study.factors == ["replay", "n"]
    assert one_row(study.cells, replay="on", measure="auc", **{"setting.n": "3"})[["mean", "n"]].tolist() == [
        13.5,
        2,
    ]
    assert "frames_seen, td, odd" in study.notes[0]


def test_run_ids_are_no_factor_and_ignore_drops_one(tmp_path):
    runs = make_runs(cells=[{}, {"replay": "off"}])
    for index, run in enumerate(runs):
        run["config"] |= {"run_id": f"x{index}", "host": f"node{index % 3 // 2}"}
    path = write_long_csv(tmp_path / "a.csv", runs, ("game", "replay", "seed", "run_id", "host"))
    assert analysis.load(path).factors == ["replay", "host"]
    assert analysis.load(path, ignore=["ho*"]).factors == ["replay"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (HEADER, "no rows"),
        ("game,seed,step,reward\ng,0,1,2\n", "no column 'score'.*--score.*'reward'"),
        ("game,run,step,score\ng,0,1,2\n", "no column 'seed'.*--seed"),
        ("game,seed,step,score,Score\ng,0,1,2,3\n".replace("Score", "score"), "2 columns called 'score'"),
        (
            "Title\n" + HEADER + "\ng,on,0,1,2\ng,on,1,1,abc\n",
            "line 5, column 'score': 'abc' is not a number",
        ),
        (HEADER + "g,on,0,1,inf\n", "line 2, column 'score'.*not finite"),
        (HEADER + "g,on,0,1,2\ng,on,1,1,2,5\n", "line 3: 6 fields where the header has 5"),
        (HEADER + "g,on,0,1,2\ng,on,1", "line 3: 3 fields"),
        (HEADER + "g,on,0,1,2\ng,on,0,1,3\n", "line 2 and line 3: two scores"),
        (HEADER + "g,on,0,1,2\ng,,0,2,3\n", "line 3, column 'replay'.*blank"),
        (HEADER + "g,on,0,,2\n", "line 2, column 'step'.*blank"),
        (HEADER + "g,on,0,-1,2\n", "line 2, column 'step'.*negative"),
        (HEADER + 'g,on,0,1,"1,234"\n', "line 2, column 'score'.*--decimal"),
        ("game;seed;step;score\ng;0;1;1.234\n", "line 2, column 'score'.*--decimal"),
        ("game,seed,step,score,status\ng,0,1,2,fine\n", "line 2, column 'status'.*finished"),
        ("game,seed,step,score,lr\ng,0,1,2,low\n", "line 2, column 'lr'"),
        (HEADER + "g\udce9,on,0,1,2\n", "not UTF-8"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "bad.csv").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=rf"bad\.csv.*{message}"):
        analysis.load(tmp_path / "bad.csv")


@pytest.mark.parametrize(("decimal", "score"), [(",", 1.234), (".", 1234)])
def test_decimal_settles_an_ambiguous_number(tmp_path, decimal, score):
    (tmp_path / "a.csv").write_text("game;seed;step;score\ng;0;1;1,234\n")
    assert set(analysis.load(tmp_path / "a.csv", decimal=decimal).cells["mean"]) == {score}


def test_blank_scores_are_reported(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "g,on,0,1,2\ng,on,0,2,NaN\ng,on,0,3,4\n")
    study = analysis.load(tmp_path / "a.csv")
    assert one_row(study.cells, measure="auc")["mean"] == pytest.approx((2 + 2 * 4) / 3)
    assert "skipped 1 row without a score, from line 3" in study.notes[0]


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 256 MiB"):
        analysis.load(tmp_path / "big.csv")


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(0, 110), st.sampled_from([*',;\n"-.e 0x\0', "", "nan", "1e999"])), max_size=4
    )
)
def test_a_damaged_file_loads_or_is_refused_but_never_crashes(tmp_path_factory, edits):
    text = list(HEADER + "g,on,0,0,1\ng,on,0,5,2.5\ng,on,1,0,1\ng,on,1,5,3\ng,off,0,5,1\ng,off,1,5,0.5\n")
    for position, replacement in edits:
        text[position % len(text)] = replacement
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text("".join(text))
    try:
        study = analysis.load(path)
    except InputError as error:
        assert "damaged.csv" in str(error)
    else:
        assert study.cells["mean"].notna().all() and study.findings()
