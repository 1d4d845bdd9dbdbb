#!/usr/bin/env bash
# Runs each target of build/fuzzer/fuzzer, or those named, for SECONDS. `./run fuzz` builds the program first.
set -euo pipefail
cd "$(dirname "$0")/.."
export seconds=${1:-10} work=build/fuzzer
targets=("${@:2}")

VARVE_FUZZ_SEEDS=$work/corpus "$work/fuzzer"
((${#targets[@]})) || mapfile -t targets < <(ls "$work/corpus")
mkdir -p "$work/logs" "$work/findings"

fuzz() {
  local log=$work/logs/$1.log
  if VARVE_FUZZ_TARGET=$1 "$work/fuzzer" -max_total_time="$seconds" -timeout=20 -max_len=16384 \
    -artifact_prefix="$work/findings/$1-" "$work/corpus/$1" &> "$log"; then
    echo "$1: $(tail -n 1 "$log")"
  else
    echo "$1: FAILED. See $log, and replay with VARVE_FUZZ_TARGET=$1 $work/fuzzer $work/findings/$1-*"
    return 1
  fi
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs --max-procs="$(nproc)" --replace={} bash -c 'fuzz "$1"' - {}
