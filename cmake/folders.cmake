# varve_folder(NAME LINK libraries...) makes the library varve_NAME of every source file under NAME/.

# Folders that run once for a statement and never for a row. Optimizing them less cuts a third of their build time.
set(VARVE_COLD_CODE
    "/(config|sql|ddl|replication|shards|backup|client|server|migrate/(tool|load)|formats/files|query/(analyzer|files|plan|table|engines)|storage/(catalog|journal))/")

function(varve_folder name)
  cmake_parse_arguments(FOLDER "" "" "LINK" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR} ${CMAKE_SOURCE_DIR}/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT TARGET varve_arrow)
    list(FILTER sources EXCLUDE REGEX "^formats/arrow/")
  endif()
  add_library(varve_${name} STATIC ${sources})
  target_link_libraries(varve_${name} PUBLIC ${FOLDER_LINK})

  foreach(source ${sources})
    if("/${source}" MATCHES "^${VARVE_COLD_CODE}")
      set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
    if(source MATCHES "^formats/arrow/")
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS ${VARVE_ARROW_FLAGS})
    endif()
  endforeach()

  if(name STREQUAL "core")
    target_precompile_headers(varve_core PRIVATE
      <fmt/core.h> <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <deque> <functional> <map>
      <memory> <mutex> <numeric> <optional> <set> <span> <string> <unordered_map> <variant> <vector>)
  else()
    target_precompile_headers(varve_${name} REUSE_FROM varve_core)
  endif()
endfunction()
