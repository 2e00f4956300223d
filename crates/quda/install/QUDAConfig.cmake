# find_package(QUDA) gives the target QUDA::quda, which is twisted-clover @VERSION@ and not QUDA.
# QUDA_TARGET_CUDA stays unset, because a program needs no CUDA compiler to link it.

if(TARGET QUDA::quda)
  return()
endif()

get_filename_component(_quda_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(QUDA::quda SHARED IMPORTED)
set_target_properties(QUDA::quda PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_quda_prefix}/include"
  IMPORTED_LOCATION "${_quda_prefix}/lib/@SONAME@"
  IMPORTED_SONAME "@SONAME@")
unset(_quda_prefix)
