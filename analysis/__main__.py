"""python -m analysis INPUT... --out report"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from analysis.command import exit_status, show
from analysis.model.options import Options
from analysis.output import ReportFolder, check_inputs, check_new_file

_OPTIONS = [option for option in fields(Options) if option.metadata]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m analysis",
        description="Says what each part of an agent is worth, with 95% intervals over seeds, and writes the "
        "tables, the figures and report.html.",
    )
    add = parser.add_argument
    add(
        "inputs", nargs="+", metavar="INPUT", help="a study's record, run folders or result files, in any mix"
    )
    add("--out", type=Path, default=Path("report"), metavar="DIR", help="where to write (default: report)")
    add("--no-figures", action="store_true", help="write only the tables and a report without figures")
    add("--save-csv", type=Path, metavar="FILE", help="also write the whole study as one long CSV")
    foreign = parser.add_argument_group("another project's names")
    for option in _OPTIONS:
        kind: dict[str, Any] = {"metavar": option.metadata["metavar"]}
        if option.default is False:
            kind = {"action": "store_const", "const": True}
        elif option.default == ():
            kind["action"] = "append"
        group = foreign if option.metadata["foreign"] else parser
        group.add_argument(f"--{option.name.replace('_', '-')}", help=option.metadata["help"], **kind)
    return parser


def _analyse(arguments: argparse.Namespace) -> None:
    options = Options.of({option.name: getattr(arguments, option.name) for option in _OPTIONS})
    check_inputs(arguments.inputs, options)
    ReportFolder(arguments.out)
    if arguments.save_csv:
        check_new_file(arguments.save_csv)

    from analysis.report.terminal import terminal_text
    from analysis.study import load

    study = load(*arguments.inputs, **options.given)
    measure = study.checked(None)
    if arguments.save_csv:
        study.to_csv(arguments.save_csv)
    show(terminal_text(study.results, measure))
    show(f"\nWrote {study.report(arguments.out, measure, figures=not arguments.no_figures)}")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    return exit_status(lambda: _analyse(arguments))


if __name__ == "__main__":
    sys.exit(main())
