#!/usr/bin/env bash
# Builds and runs client.c against the copy that `cargo xtask install-c --mpi --quda` put in $1.
set -euo pipefail

prefix=$(cd "${1:?Usage: installed.sh PREFIX}" && pwd)
tests=$(dirname "${BASH_SOURCE[0]}")
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
source "$tests/../../capi/tests/on_ranks.sh"

c++ -std=c++11 -Wall -Wextra -Werror -pedantic -fsyntax-only -x c++ "$prefix/include/quda.h"
cmake -S "$tests" -B "$out" -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build "$out" >/dev/null

echo "-- Unchanged links rebuild nothing, and the multigrid outlives its destruction"
on_ranks 1 "$out/client" 2 multigrid | tee "$out/output"
[[ $(head -n 1 "$out/output") == "# This is twisted-clover"*", and not QUDA." ]]
[[ $(grep -c "The multigrid is set up" "$out/output") == 1 ]]
grep -qF " 1 clover builds" "$out/output"

echo "-- Later rounds allocate nothing"
allocations() { on_ranks 1 "$out/client" "$@" | grep -o "[0-9]* allocations"; }
for solver in cg multigrid; do
    once=$(allocations 1 "$solver")
    [[ $(allocations 3 "$solver") == "$once" ]]
done

echo "-- Two ranks, with the caller's map"
on_ranks 2 "$out/client" 1 multigrid

echo "-- Refusals"
stops_with() {
    local words=$1
    shift
    if (on_ranks 1 "$@") >"$out/output" 2>&1 || ! grep -qF "$words" "$out/output"; then
        echo "It did not stop with: $words" | cat - "$out/output"
        return 1
    fi
}
refuses() { stops_with "$2" "$out/client" 0 "$1"; }
refuses anisotropy "anisotropy is 2.0, but must be 1.0"
refuses t_boundary "t_boundary is QUDA_ANTI_PERIODIC_T"
refuses dslash_type "dslash_type is 77"
refuses matpc_type "matpc_type is QUDA_MATPC_ODD_ODD, but must be"
refuses mass_normalization "mass_normalization is QUDA_MASS_NORMALIZATION"
refuses kappa "kappa has not been set"
refuses h_clover "h_clover"
refuses loop_coeff "loop_coeff is [1.0, -4.0"
refuses order "loadGaugeQuda must be called first"
stops_with "initQuda: " env TWISTED_CLOVER_DEVICE=cuda:99 "$out/client" 1 cg
