#!/usr/bin/env bash
# Builds and runs the tests and examples against the copy that `cargo xtask install-c` put in $1.
# Both libraries are linked through both pkg-config and CMake.
set -euo pipefail

prefix=$(cd "${1:?Usage: installed.sh PREFIX}" && pwd)
package=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

ask() { PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config "$@" twisted_clover; }
read -ra flags <<<"-O1 -Wall -Wextra -Werror -pedantic $(ask --cflags)"
read -ra shared <<<"$(ask --libs) -Wl,-rpath,$(ask --variable=libdir) -lm"
read -ra static <<<"$(ask --variable=static_libs)"
# The threads of the CPU's pool outlive main, and what they hold counts as "possibly lost".
# Valgrind runs one thread at a time, so more would only spin.
valgrind=(env RAYON_NUM_THREADS=1 valgrind --quiet --error-exitcode=1 --leak-check=full)
valgrind+=("--show-leak-kinds=definite,indirect" "--errors-for-leak-kinds=definite,indirect")

echo "-- The header as C99, and from C++"
cc -std=c99 "${flags[@]}" -fsyntax-only -x c "$prefix/include/twisted_clover.h"
c++ -std=c++11 "${flags[@]}" "$package/tests/const_input.cpp" "${shared[@]}" -o const_input
./const_input

echo "-- The interface, under valgrind"
cc -std=c11 -pthread "${flags[@]}" -DPACKAGE_VERSION="\"$(ask --modversion)\"" "$package"/tests/c/*.c \
    "${shared[@]}" -o interface
# The library never prints, so any output is a failure.
"${valgrind[@]}" ./interface 2>&1 | tee output
[[ ! -s output ]]

echo "-- A multigrid with a coarse level"
cc -std=c11 "${flags[@]}" "$package"/tests/{coarse_levels,c/check}.c "${shared[@]}" -o coarse_levels
./coarse_levels

echo "-- tmLQCD's numbers, under valgrind"
cc -std=c11 "${flags[@]}" "$package/examples/c/tmlqcd.c" "${shared[@]}" -o tmlqcd
"${valgrind[@]}" ./tmlqcd

echo "-- tmLQCD's monomials"
cc -std=c11 "${flags[@]}" "$package/examples/c/tmlqcd_hmc.c" "${shared[@]}" -o tmlqcd_hmc
./tmlqcd_hmc

echo "-- A caller's own solver"
cc -std=c11 "${flags[@]}" "$package/examples/c/own_solver.c" "${shared[@]}" -o own_solver
./own_solver

echo "-- Fortran"
gfortran -std=f2008 "${flags[@]}" "$package/examples/fortran/constant_source.f90" "${static[@]}" -o fortran
./fortran

echo "-- CMake"
cmake -S "$package/examples" -B build -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build build >/dev/null
build/solve
build/tmlqcd >/dev/null

for program in fortran build/tmlqcd; do
    if [[ $(ldd "$program") == *twisted_clover* ]]; then
        echo "$program should not need the shared library" >&2
        exit 1
    fi
done
