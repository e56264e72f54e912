"""What a job asks of SLURM, and in what environment it is submitted."""

import math
import os
import re
import shutil
import subprocess
from typing import Any

from ablate.errors import UsageError

Keys = dict[str, Any]  # of hydra.launcher

_SAME_NAME = (
    *("partition", "account", "qos", "comment", "constraint", "exclude", "gres", "cpus_per_task"),
    *("cpus_per_gpu", "gpus_per_node", "gpus_per_task", "mem_per_cpu", "mem_per_gpu"),
)
_VARIABLE_NAMES = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX"}
_MEMORY_OPTIONS = {"mem", "mem_per_cpu", "mem_per_gpu"}  # they exclude each other
_FINDS_THE_CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS")
_EARLIEST_WARNING_S = 60  # SLURM may send its warning this much before it was asked to


def check_keys(keys: Keys) -> None:
    if (keys["nodes"], keys["tasks_per_node"]) != (1, 1):
        raise UsageError("A job is one process. Leave hydra.launcher.nodes and tasks_per_node at 1.")
    if keys["timeout_min"] < (least := (keys["signal_delay_s"] + _EARLIEST_WARNING_S) // 60 + 1):
        raise UsageError(
            f"hydra.launcher.timeout_min={keys['timeout_min']} leaves no time to train before the warning "
            f"(signal_delay_s={keys['signal_delay_s']}). Set it to {least} or more."
        )


def options_of(keys: Keys) -> dict[str, Any]:
    """sbatch's options, with `_` for `-`."""
    own = {name.replace("-", "_"): value for name, value in keys["additional_parameters"].items()}
    # Said outright, since some sites export nothing unless asked.
    options = {"job_name": keys["name"], "time": keys["timeout_min"], "export": "ALL"}
    options |= {name: keys[name] for name in _SAME_NAME} | own
    options = {name: value for name, value in options.items() if value is not None and value is not False}
    if keys["mem_gb"] and not options.keys() & _MEMORY_OPTIONS:
        options["mem"] = f"{keys['mem_gb']}G"
    return options


def memory_of(keys: Keys) -> float:
    """What one job gets, in bytes. Infinite where only the cluster knows."""
    options = options_of(keys)
    gpus = str(options.get("gpus_per_node", options.get("gpus_per_task", ""))).rpartition(":")[2]
    for name, count in {"mem": 1, "mem_per_cpu": options.get("cpus_per_task"), "mem_per_gpu": gpus}.items():
        if (size := re.fullmatch(r"(\d+)([KMGT]?)B?", str(options.get(name)).upper())) and str(
            count
        ).isdigit():
            return int(size[1]) * 1024 ** (1 + "KMGT".index(size[2] or "M")) * int(str(count)) or math.inf
    return math.inf


def environment_for(options: dict[str, Any]) -> dict[str, str]:
    """Without what would override `options`, or tie the new jobs to the job that submits them."""
    names = {
        *options,
        "array",
        "signal",
        "output",
        *(_MEMORY_OPTIONS if options.keys() & _MEMORY_OPTIONS else ()),
    }
    dropped = {f"SBATCH_{_VARIABLE_NAMES.get(name, name.upper())}" for name in names}
    if "SLURM_JOB_ID" in os.environ:
        inherited = ("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_", "CUDA_VISIBLE_DEVICES")
        dropped |= {name for name in os.environ if name.startswith(inherited)} - {*_FINDS_THE_CLUSTER}
    return {name: value for name, value in os.environ.items() if name not in dropped}


def longest_array(jobs: int) -> int:
    """Refuses more `jobs` than the cluster's queue can hold, which would make sbatch wait for ever."""
    if not shutil.which("sbatch"):
        raise UsageError("There is no sbatch here. Submit from a login node, or use hydra/launcher=local.")
    shown = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    limits = {
        name: int(n) for name, n in re.findall(r"(MaxArraySize|max_array_tasks|MaxJobCount) *= *(\d+)", shown)
    }
    if jobs >= (most := limits.pop("MaxJobCount", math.inf)):
        raise UsageError(
            f"That is {jobs:,} jobs, and this cluster's queue holds {most:,} (MaxJobCount). "
            "Submit a part at a time, such as one game."
        )
    return max(1, min(limits.values(), default=1001))


def refusal(output: str, accepted: list[str]) -> UsageError:
    reason = " ".join(line.removeprefix("sbatch: ").removeprefix("error: ") for line in output.splitlines())
    mend = "Check hydra.launcher.partition, account, timeout_min, cpus_per_task, gpus_per_node and mem_gb."
    if accepted:
        mend = (
            f"It took a part, as job {', '.join(accepted)}. When that has ended, run the same command again."
        )
    return UsageError(f"SLURM refused the jobs: {reason.strip().rstrip('.')}. {mend}")
