# One program for all the targets. Of the folders after storage it needs only the replicated log.

file(GLOB log_sources CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/replication/log/*.cpp)
add_library(fuzzed_log STATIC EXCLUDE_FROM_ALL ${log_sources})
target_link_libraries(fuzzed_log PUBLIC varve_storage)

add_executable(fuzzer formats.cpp main.cpp sql.cpp storage.cpp)
target_link_libraries(fuzzer PRIVATE fuzzed_log)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=XXH3_64bits,--wrap=XXH3_64bits_withSeed)
