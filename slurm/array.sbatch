#!/bin/bash
# One job of a sweep for each array task. `python -m ablate.submit study=table3` submits this script, with the
# unfinished jobs and the resources of conf/hydra/launcher/slurm.yaml. By hand, with the environment active:
#
#   sbatch --array=0-59 --time=240 --cpus-per-task=4 --mem=16G --export=ALL slurm/array.sbatch study=table3
#
#SBATCH --job-name=ablate
#SBATCH --requeue
#SBATCH --signal=B:USR2@120
#SBATCH --open-mode=append

eval "${ABLATE_SETUP:-}"

# With exec, SLURM's signals reach Python and not this shell.
exec "${ABLATE_PYTHON:-python}" -m ablate "$@" \
  --job "${SLURM_ARRAY_TASK_ID:?submit this with --array, or through python -m ablate.submit}"
