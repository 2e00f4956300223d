#!/usr/bin/env bash
# Runs the C programs that need MPI against the copy that `cargo xtask install-c --mpi` put in $1.
# $2 is the program twisted-clover, which writes their gauge file.
set -euo pipefail

export PKG_CONFIG_PATH=${1:?Usage: ranks.sh PREFIX PROGRAM}/lib/pkgconfig
package=$(dirname "${BASH_SOURCE[0]}")/..
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

read -ra flags <<<"-std=c11 -Wall -Wextra -Werror $(pkg-config --cflags twisted_clover)"
read -ra static <<<"$(pkg-config --variable=static_libs twisted_clover)"
mpicc "${flags[@]}" "$package/examples/c/split.c" "${static[@]}" -o "$out/split"
mpicc "${flags[@]}" "$package"/tests/{ranks,c/check}.c "${static[@]}" -lm -o "$out/ranks"
mpicc "${flags[@]}" "$package"/tests/{different_calls,c/check}.c "${static[@]}" -lm -o "$out/calls"
"$2" random "$out/links.nersc" --extents 4x4x4x8 --device cpu

source "$package/tests/on_ranks.sh"

on_ranks 2 "$out/ranks" "$out/links.nersc" "$out/written"
on_ranks 2 "$out/calls"
alone=$(on_ranks 1 "$out/split")
split=$(on_ranks 4 "$out/split" cpu "$out/links.nersc")
echo "On one rank $alone, and on four $split"
[[ -n $alone && $split == "$alone" ]]
