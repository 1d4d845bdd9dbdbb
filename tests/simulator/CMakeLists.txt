find_package(Boost 1.81 REQUIRED COMPONENTS context)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(simulation OBJECT ${sources})
target_link_libraries(simulation PUBLIC varve_server Boost::context ${VARVE_ALLOCATOR})
target_compile_options(simulation PRIVATE $<$<CONFIG:Release>:-O1>)
target_precompile_headers(simulation REUSE_FROM varve_core)

# The linker sends every call of a symbol that system_calls.cpp names to its replacement there.
set(system_calls ${CMAKE_CURRENT_SOURCE_DIR}/fakes/system_calls.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${system_calls})
file(READ ${system_calls} text)
string(REGEX REPLACE "\"[ \n]+\"" "" text "${text}") # Joins a name that is split over lines.
string(REGEX MATCHALL "REPLACE\\([ \n]*\"[^\"]+" symbols "${text}")
list(TRANSFORM symbols REPLACE ".*\"" "LINKER:--wrap=")
target_link_options(simulation INTERFACE ${symbols})

add_executable(simulator)
target_link_libraries(simulator PRIVATE simulation)

# planted/NAME.patch puts a bug into a copy of one source file. The program simulator_NAME has that copy, which the
# linker takes in place of the library's. Only `./run trial` builds them.
add_custom_target(planted)
file(GLOB patches CONFIGURE_DEPENDS planted/*.patch)
foreach(patch ${patches})
  cmake_path(GET patch STEM name)
  file(STRINGS ${patch} original REGEX "^--- a/")
  string(REPLACE "--- a" ${CMAKE_SOURCE_DIR} original ${original})
  add_custom_command(OUTPUT ${name}.cpp DEPENDS ${original} ${patch}
                     COMMAND patch --quiet --output=${name}.cpp ${original} ${patch})
  add_executable(simulator_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  set_target_properties(simulator_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(simulator_${name} PRIVATE -O1 -Wno-unused -Wno-unused-parameter)
  target_link_libraries(simulator_${name} PRIVATE simulation)
  add_dependencies(planted simulator_${name})
endforeach()
