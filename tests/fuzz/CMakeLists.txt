# Every build compiles the targets, so that they are linted and cannot fall behind.
add_library(fuzz_targets OBJECT dump.cpp formats.cpp main.cpp mysql.cpp network.cpp records.cpp shards.cpp
            sql.cpp storage.cpp)
target_link_libraries(fuzz_targets PUBLIC varve_storage)
target_precompile_headers(fuzz_targets REUSE_FROM varve_core)
target_compile_options(fuzz_targets PRIVATE $<$<CONFIG:Release>:-O1>)
if(NOT VARVE_SANITIZER STREQUAL "fuzzer")
  return()
endif()

# One program for all the targets. Of the folders after storage it builds only the files with a parser. What the other
# functions of those files call is left unresolved. If a parser needs it, its seeds crash before any fuzzing starts.
set(parser_patterns
    backup/manifest.cpp
    ddl/distributed/entry.cpp ddl/healing/mirror_items.cpp ddl/healing/mirror_znodes.cpp
    formats/arrow/orc_footer.cpp
    migrate/dump/*_parser.cpp migrate/dump/metadata.cpp migrate/follow/state.cpp migrate/load/checkpoint.cpp
    migrate/mysql/*.cpp
    query/analyzer/from/table_source.cpp query/operators/spill/chunk_image.cpp query/plan/columns.cpp query/plan/plan.cpp
    replication/engine/replica_identity.cpp replication/log/*.cpp replication/node/directory.cpp
    replication/node/receipts.cpp replication/peers/network/frames.cpp replication/peers/network/link.cpp
    replication/peers/protocol.cpp
    server/http/exchange.cpp server/http/multipart.cpp server/http/request_reader.cpp server/http/socket.cpp
    server/watch/query_log_row.cpp
    shards/read/wire/*.cpp shards/remote_statement.cpp shards/write/protocol.cpp)
list(TRANSFORM parser_patterns PREPEND ${CMAKE_SOURCE_DIR}/)
file(GLOB_RECURSE parser_sources CONFIGURE_DEPENDS ${parser_patterns})
add_library(fuzzed_parsers STATIC EXCLUDE_FROM_ALL ${parser_sources})
target_link_libraries(fuzzed_parsers PUBLIC varve_storage mariadb z)
target_precompile_headers(fuzzed_parsers REUSE_FROM varve_core)

add_executable(fuzzer)
target_link_libraries(fuzzer PRIVATE fuzz_targets fuzzed_parsers)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--unresolved-symbols=ignore-all
                    LINKER:--wrap=XXH3_64bits,--wrap=XXH3_64bits_withSeed)
