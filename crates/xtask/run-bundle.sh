#!/usr/bin/env bash
# `cargo xtask bundle` copies this script to bundle/run.
set -uo pipefail
shopt -s nullglob

usage() {
    cat <<'END'
Usage: run [PART[/TEXT]]... [-- ARGUMENT...]

Runs the bundled programs on the GPU, and fails if any of them does.

  PART      tests, examples, benches or program; by default all that were bundled
  TEXT      selects the programs of that part whose name contains it
  ARGUMENT  goes to each selected program; by default `program` gets `bench`, and the example
            `own_solver` a small random gauge file

TWISTED_CLOVER_DEVICE picks the device (default: cuda). TWISTED_CLOVER_RUNNER is a command to run
each program under, such as `compute-sanitizer --error-exitcode 1`.
END
}

folder=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
bundle=$(mktemp -d) || exit
trap 'rm -rf "$bundle"' EXIT
tar -xJf "$folder/programs.tar.xz" -C "$bundle" || exit
export TWISTED_CLOVER_DEVICE=${TWISTED_CLOVER_DEVICE:-cuda}
# Criterion would otherwise ask cargo where to keep its results.
export CRITERION_HOME=${CRITERION_HOME:-$folder/criterion}
read -ra runner <<<"${TWISTED_CLOVER_RUNNER:-}"

programs=()
while (($#)); do
    selection=$1
    shift
    part=${selection%%/*}
    text=${selection#"$part"}
    case $part in
        --) break ;;
        -h | --help) usage; exit 0 ;;
        tests | examples | benches | program) matches=("$bundle/$part"/*"${text#/}"*) ;;
        *) usage >&2; exit 2 ;;
    esac
    ((${#matches[@]})) || { echo "Nothing in the bundle matches $selection." >&2; exit 2; }
    programs+=("${matches[@]}")
done
((${#programs[@]})) || programs=("$bundle"/{tests,examples,benches,program}/*)

if [[ -x $bundle/program/twisted-clover && ${programs[*]} == */examples/* ]]; then
    "$bundle/program/twisted-clover" random "$bundle/links.ildg" --extents 4x4x4x8 || exit
fi

failed=()
for program in "${programs[@]}"; do
    name=${program#"$bundle"/}
    case $name in
        tests/*) arguments=(--include-ignored "$@") ;;
        benches/*) arguments=(--bench "$@") ;;
        program/*) arguments=("${@:-bench}") ;;
        examples/own_solver) arguments=("${@:-$bundle/links.ildg}") ;;
        *) arguments=("$@") ;;
    esac
    echo "== $name" >&2
    # Tests find the program through this variable, as they do under cargo.
    env "CARGO_BIN_EXE_twisted-clover=$bundle/program/twisted-clover" \
        "${runner[@]}" "$program" "${arguments[@]}" || failed+=("$name")
done

if ((${#failed[@]})); then
    echo "Failed: ${failed[*]}" >&2
    exit 1
fi
