#!/usr/bin/env bash
# Runs each simulator that has a planted bug until a seed fails. `./run trial` builds them first.
set -eu
cd "$(dirname "$0")/../../.."

last_seed=2000
status=0
for patch in tests/simulator/planted/*.patch; do
  echo "Planted: $(head -n 1 "$patch")"
  exec 3< <(exec "build/simulator_$(basename "$patch" .patch)" 1 "$last_seed")
  report=$(sed '/^Seed .* failed/q' <&3)
  kill "$!" 2> /dev/null || true
  echo "$report"$'\n'
  [[ $report == *"Replay it with"* ]] || status=1
done
((status == 0)) && echo "The simulator caught every bug." || echo "The simulator missed a bug."
exit "$status"
