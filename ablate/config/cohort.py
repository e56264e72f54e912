"""A run's whole configuration, and reading a cohort's from plain values."""

from typing import Any, Self

from pydantic import ValidationError, model_validator

from ablate.config.conflicts import conflict_in
from ablate.config.running import Running
from ablate.config.settings import Settings
from ablate.errors import UsageError

MAX_COHORT = 1024


class Config(Running, Settings):
    """One run. The members of a cohort differ only in `seed` and `lr`."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if reason := conflict_in(self):
            raise UsageError(reason)
        return self


def parse_cohort(values: dict[str, Any]) -> list[Config]:
    """One Config for each pair of a seed and a learning rate in `values`."""
    seeds, rates = (v if isinstance(v, list) else [v] for v in (values["seed"], values["lr"]))
    if not 0 < len(seeds) * len(rates) <= MAX_COHORT:
        raise UsageError(
            f"{len(seeds)} seeds and {len(rates)} learning rates make no cohort of 1 to {MAX_COHORT} runs. "
            "Write a list as 'seed=[0,1,2]', or separate jobs as seed=0,1,2."
        )
    try:
        members = [Config.model_validate({**values, "seed": s, "lr": lr}) for lr in rates for s in seeds]
    except ValidationError as error:
        raise UsageError(_explain(error.errors()[0])) from None
    return list({(member.seed, member.lr): member for member in members}.values())


def _explain(problem: Any) -> str:
    # Unions and lists add their own entries to the location.
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and part.isidentifier())
    if problem["type"] == "extra_forbidden":
        return f"There is no setting {key}. Remove it; python -m ablate --cfg lists the settings."
    if isinstance(problem["input"], list) and problem["type"].endswith("_type"):
        return f"{key} cannot be a list; only seed and lr can. Sweep it with commas: {key}=a,b."
    if problem["type"] == "missing":
        return f"{key} is incomplete. python -m ablate --cfg shows its form."
    reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{key}={problem['input']} is not possible: it {reason}."
