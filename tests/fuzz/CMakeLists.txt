# Every build compiles the targets, so that they are linted and cannot fall behind.
add_library(fuzz_targets OBJECT dump.cpp formats.cpp main.cpp mysql.cpp sql.cpp storage.cpp)
target_link_libraries(fuzz_targets PUBLIC varve_storage)
target_precompile_headers(fuzz_targets REUSE_FROM varve_core)
target_compile_options(fuzz_targets PRIVATE $<$<CONFIG:Release>:-O1>)
if(NOT VARVE_SANITIZER STREQUAL "fuzzer")
  return()
endif()

# One program for all the targets. Of the folders after storage it needs only the replicated log and MySQL.

file(GLOB log_sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/replication/log/*.cpp)
add_library(fuzzed_log STATIC EXCLUDE_FROM_ALL ${log_sources})
target_link_libraries(fuzzed_log PUBLIC varve_storage)

file(GLOB_RECURSE mysql_sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/migrate/mysql/*.cpp
     ${CMAKE_SOURCE_DIR}/migrate/dump/*_parser.cpp ${CMAKE_SOURCE_DIR}/migrate/dump/metadata.cpp)
add_library(fuzzed_mysql STATIC EXCLUDE_FROM_ALL ${mysql_sources})
target_link_libraries(fuzzed_mysql PUBLIC varve_storage mariadb z)

add_executable(fuzzer)
target_link_libraries(fuzzer PRIVATE fuzz_targets fuzzed_log fuzzed_mysql)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=XXH3_64bits,--wrap=XXH3_64bits_withSeed)
