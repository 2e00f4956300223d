# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build

cmake_minimum_required(VERSION 3.18)
project(twisted_clover_examples C)
find_package(twisted_clover 0.3 REQUIRED)

add_executable(solve c/solve.c)
target_link_libraries(solve twisted_clover::shared m)

add_executable(tmlqcd c/tmlqcd.c)
target_link_libraries(tmlqcd twisted_clover::static m)

add_executable(tmlqcd_hmc c/tmlqcd_hmc.c)
target_link_libraries(tmlqcd_hmc twisted_clover::shared m)
