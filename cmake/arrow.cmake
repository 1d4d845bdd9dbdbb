# Apache Arrow, for the formats Parquet, ORC, Arrow and ArrowStream. Defines the target varve_arrow if it is found: the
# system's, or else the one that ./run unpacks from Apache's pyarrow wheel.

option(VARVE_ARROW "Build the formats that need Apache Arrow, if it is found" ON)
if(NOT VARVE_ARROW)
  return()
endif()

set(arrow_version 27)
set(cache_home $ENV{HOME}/.cache)
if(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(cache_home $ENV{XDG_CACHE_HOME})
endif()
set(VARVE_ARROW_WHEEL ${cache_home}/varve/arrow-${arrow_version} CACHE PATH "Where the pyarrow wheel is unpacked")

find_package(Parquet ${arrow_version} CONFIG QUIET)
if(Parquet_FOUND AND ARROW_ORC)
  add_library(varve_arrow INTERFACE)
  target_link_libraries(varve_arrow INTERFACE Parquet::parquet_shared Arrow::arrow_shared)
elseif(EXISTS ${VARVE_ARROW_WHEEL}/include/arrow)
  file(GLOB arrow_libraries ${VARVE_ARROW_WHEEL}/lib*.so.*)
  add_library(varve_arrow INTERFACE)
  target_link_libraries(varve_arrow INTERFACE ${arrow_libraries})
  set(VARVE_ARROW_FLAGS -isystem ${VARVE_ARROW_WHEEL}/include)

  # No package manager knows these two, so they are installed beside the program.
  install(FILES ${arrow_libraries} DESTINATION lib/varve)
  install(DIRECTORY ${VARVE_ARROW_WHEEL}/licenses/ DESTINATION share/doc/varve/arrow)
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/varve")
else()
  message(WARNING "Without Apache Arrow ${arrow_version}, which ./run fetches, Parquet, ORC and Arrow will be refused.")
endif()
