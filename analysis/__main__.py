"""python -m analysis INPUT... --out report"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from analysis.command import exit_status, show
from analysis.errors import InputError
from analysis.options import MEASURES, Options
from analysis.output import ReportFolder, check_inputs, check_new_file


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m analysis",
        description="Prints the paper's tables and each component's effect, with 95% intervals over seeds, "
        "and writes them with figures and report.html.",
    )
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="run folders, long CSV files or W&B exports, in any mix")
    add("--out", type=Path, default=Path("report"), metavar="DIR", help="where to write (default: report)")
    add(
        "--measure",
        choices=MEASURES,
        default="final",
        help="for findings, effects and figures (default: final)",
    )
    add("--reference", action="append", default=[], metavar="FACTOR=LEVEL", help="compare with this level")
    add("--baselines", metavar="FILE", help="CSV of game, random, human, for games other than the paper's")
    add("--no-figures", action="store_true", help="write only the tables and a report without figures")
    add("--save-csv", type=Path, metavar="FILE", help="also write the whole study as one long CSV")
    add = parser.add_argument_group("another project's names").add_argument
    add("--score", default="score", metavar="NAME", help="the metric to analyse (default: score)")
    for role, meaning in {
        "step": "agent step",
        "seed": "seed",
        "game": "game",
        "lr": "learning rate",
    }.items():
        add(f"--{role}", metavar="NAME", help=f"the column or setting that holds the {meaning}")
    add(
        "--factor",
        dest="factors",
        action="append",
        default=[],
        metavar="[OURS=]NAME",
        help="as in replay=use_buffer",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="PATTERN",
        help="settings that are no factors, as in 'log.*'",
    )
    add("--name-pattern", metavar="REGEX", help="named groups that read settings from run names")
    add("--env", metavar="NAME", help="the environment of runs that name none, as in minatar")
    add("--decimal", metavar="MARK", help="'.' or ',', for files whose numbers could mean either")
    return parser


def _analyse(arguments: argparse.Namespace) -> None:
    if malformed := [pair for pair in arguments.reference if "=" not in pair]:
        raise InputError(f"--reference takes FACTOR=LEVEL, as in history=4, not {malformed[0]!r}.")
    arguments.reference = dict(pair.split("=", 1) for pair in arguments.reference)
    options = Options(**{field.name: getattr(arguments, field.name) for field in fields(Options)})
    check_inputs(arguments.inputs, options)
    ReportFolder(arguments.out)
    if arguments.save_csv:
        check_new_file(arguments.save_csv)

    from analysis.report import terminal_text
    from analysis.study import Study

    study = Study.read(arguments.inputs, options)
    measure = study.checked(arguments.measure)
    if arguments.save_csv:
        study.to_csv(arguments.save_csv)
    show(terminal_text(study, measure))
    show(f"\nWrote {study.report(arguments.out, measure, figures=not arguments.no_figures)}")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    return exit_status(lambda: _analyse(arguments))


if __name__ == "__main__":
    sys.exit(main())
