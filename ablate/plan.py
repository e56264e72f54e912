"""python -m ablate.plan: a sweep's runs, and the time, memory and disk that the unfinished ones will take."""

from ablate.commands import Parser, run_command


def main() -> int:
    parser = Parser(
        "python -m ablate.plan", "List a sweep's runs, and estimate what those left will cost here."
    )
    parser.add_overrides()
    arguments = parser.parse_intermixed_args()

    from ablate.launching.planning import describe
    from ablate.sweeps.sweep import read_sweep

    print(describe(read_sweep(arguments.overrides, arguments.config_dir)))
    return 0


if __name__ == "__main__":
    run_command(main)
