#!/bin/bash
# Runs one of Assay's jobs on a Slurm allocation, through Ray, for as many allocations as it takes:
#   sbatch --nodes=4 --time=12:00:00 assay.sbatch run my-task --workers 32
#SBATCH --job-name=assay
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@180
set -u

head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
address=$(getent ahostsv4 "$head" | awk '{ print $1; exit }'):6379
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_AUTH_TOKEN=$(head -c 32 /dev/urandom | od -An -tx1 | tr -d ' \n')
export RAY_SYMMETRIC_RUN_CLUSTER_WAIT_TIMEOUT=300

# Slurm signals this script before the time limit. Assay then records where it stands, while Ray is still up.
coordinator=$(mktemp)
out_of_time=
trap 'out_of_time=yes; kill -TERM "$(cat "$coordinator")"' USR1

srun --ntasks-per-node=1 --cpus-per-task="$SLURM_CPUS_ON_NODE" \
  ray symmetric-run --address "$address" --min-nodes "$SLURM_JOB_NUM_NODES" --include-dashboard=false -- \
  sh -c 'echo $$ >"$0" && exec assay "$@"' "$coordinator" "$@" --ray "$address" &
wait $!
status=$?
[[ $out_of_time ]] && wait
began=$(cat "$coordinator")
rm -f "$coordinator"

if [[ $out_of_time ]]; then
  scontrol requeue "$SLURM_JOB_ID"
elif [[ ! $began ]]; then
  echo "Ray did not start, so nothing was run." >&2
  exit 1
else
  exit $status
fi
