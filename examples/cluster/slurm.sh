#!/bin/sh
# A sweep as a Slurm job array, with a job that merges its shards into FOLDER/all.
#   slurm.sh SHARDS FOLDER SCENARIO --vary KEY=VALUES ...
# Every node needs poolsim on its PATH, the scenario's files, and FOLDER.
set -eu
shards=${1:?the number of shards} folder=${2:?a folder for the results}
shift 2
mkdir -p "$folder"

array=$(sbatch --parsable --job-name=sweep --array="1-$shards" --cpus-per-task="${CPUS:-1}" \
  --output="$folder/log-%a.txt" /dev/stdin "$shards" "$folder" "$@" <<'END'
#!/bin/sh
shards=$1 folder=$2 shard=$SLURM_ARRAY_TASK_ID
shift 2
exec poolsim sweep "$@" --jobs "$SLURM_CPUS_PER_TASK" --shard "$shard/$shards" --out "$folder/shard-$shard"
END
)

# It also runs after a failure, to name the shard that is missing.
sbatch --job-name=merge --dependency="afterany:${array%%;*}" \
  --output="$folder/report.txt" /dev/stdin "$folder" <<'END'
#!/bin/sh
exec poolsim report "$1"/shard-* --out "$1/all"
END
