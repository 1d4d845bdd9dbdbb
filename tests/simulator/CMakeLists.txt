file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulator ${sources})
target_link_libraries(simulator PRIVATE varve_server)
target_precompile_headers(simulator REUSE_FROM varve_core)
target_compile_options(simulator PRIVATE $<$<CONFIG:Release>:-O1>)

# The linker sends every call of a symbol that system_calls.cpp names to its replacement there.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS system_calls.cpp)
file(READ system_calls.cpp text)
string(REGEX REPLACE "\"[ \n]+\"" "" text "${text}") # Joins a name that is split over lines.
string(REGEX MATCHALL "REPLACE\\([ \n]*\"[^\"]+" symbols "${text}")
list(TRANSFORM symbols REPLACE ".*\"" "LINKER:--wrap=")
target_link_options(simulator PRIVATE ${symbols})
