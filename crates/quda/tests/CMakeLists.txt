cmake_minimum_required(VERSION 3.16)
project(client C)

find_package(MPI REQUIRED)
# As tmLQCD asks for it, with `config` read as a component.
find_package(QUDA REQUIRED config)

add_executable(client client.c fields.c)
target_compile_options(client PRIVATE -std=c11 -Wall -Wextra -Werror)
target_link_libraries(client QUDA::quda MPI::MPI_C m)
