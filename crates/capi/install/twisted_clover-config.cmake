# find_package(twisted_clover) gives the targets twisted_clover::shared and twisted_clover::static,
# and twisted_clover_CUDA, which says whether they can use a GPU.

set(twisted_clover_CUDA @CUDA@)
if(TARGET twisted_clover::shared)
  return()
endif()

get_filename_component(_twisted_clover_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(twisted_clover::shared SHARED IMPORTED)
add_library(twisted_clover::static STATIC IMPORTED)
set_target_properties(twisted_clover::shared twisted_clover::static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_twisted_clover_prefix}/include")
set_target_properties(twisted_clover::shared PROPERTIES
  IMPORTED_LOCATION "${_twisted_clover_prefix}/lib/@SONAME@"
  IMPORTED_SONAME "@SONAME@")
set_target_properties(twisted_clover::static PROPERTIES
  IMPORTED_LOCATION "${_twisted_clover_prefix}/lib/libtwisted_clover.a"
  INTERFACE_LINK_LIBRARIES "@SYSTEM_LIBRARIES@")
unset(_twisted_clover_prefix)
