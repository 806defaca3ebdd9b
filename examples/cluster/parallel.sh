#!/bin/sh
# A sweep in shards under GNU parallel, merged into FOLDER/all.
#   parallel.sh SHARDS FOLDER SCENARIO --vary KEY=VALUES ...
set -eu
shards=${1:?the number of shards} folder=${2:?a folder for the results}
shift 2

seq "$shards" | parallel --quote --workdir . \
  poolsim sweep "$@" --jobs 1 --shard "{}/$shards" --out "$folder/shard-{}" >/dev/null
poolsim report "$folder"/shard-* --out "$folder/all"
