# Compiler flags, the compiler cache and the linker.

set(VARVE_SANITIZER "" CACHE STRING "address, thread, fuzzer, or nothing")
if(VARVE_SANITIZER)
  set(CMAKE_BUILD_TYPE Sanitized)
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_compile_options(
  -Wall -Wextra -Werror
  -Wno-missing-field-initializers # Designated initializers leave fields at their defaults on purpose.
  -fwrapv # SQL's integer arithmetic wraps.
  -fno-strict-aliasing # Kernels read one buffer as any type of the same width.
  -ffp-contract=off # Every CPU rounds alike, so replicas agree.
  -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Named outright, the vectorizer takes a bolder cost model than -O2 gives it. The two warnings misfire inside
  # the standard library in g++ 12.
  add_compile_options(-ftree-vectorize -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(VARVE_SANITIZER)
  include(${CMAKE_CURRENT_LIST_DIR}/sanitizers.cmake)
else()
  set(VARVE_ALLOCATOR jemalloc) # A sanitizer brings its own.
endif()
include_directories(${CMAKE_SOURCE_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # With a base directory, another checkout builds from the same cache entries.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
      CCACHE_INODECACHE=1 CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
