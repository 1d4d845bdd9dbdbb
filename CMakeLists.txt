cmake_minimum_required(VERSION 3.25)
project(varve VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS ON) # For 128-bit integers in <type_traits> and <limits>.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/arrow.cmake)
include(cmake/folders.cmake)

# A folder may use only the folders before it.
varve_folder(core LINK fmt::fmt spdlog::spdlog Threads::Threads OpenSSL::SSL cctz xxhash)
varve_folder(config LINK varve_core yaml-cpp)
varve_folder(sql LINK varve_config)
varve_folder(expr LINK varve_sql re2 OpenSSL::Crypto simdjson)
varve_folder(formats LINK varve_expr brotlidec brotlienc bz2 curl lz4 lzma pugixml snappy z zstd)
if(TARGET varve_arrow)
  target_link_libraries(varve_formats PRIVATE varve_arrow)
  set_source_files_properties(formats/registry.cpp PROPERTIES COMPILE_DEFINITIONS VARVE_HAS_ARROW)
endif()
varve_folder(storage LINK varve_formats)
varve_folder(query LINK varve_storage)
varve_folder(replication LINK varve_query zookeeper_mt)
varve_folder(ddl LINK varve_replication)
varve_folder(migrate LINK varve_ddl Boost::program_options curl mariadb)
varve_folder(client LINK varve_migrate bsd edit)
varve_folder(server LINK varve_client systemd)
include(cmake/console.cmake)

add_executable(varve server/main.cpp)
target_compile_definitions(varve PRIVATE VARVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(varve PRIVATE varve_server ${VARVE_ALLOCATOR})
include(cmake/install.cmake)

option(VARVE_TESTS "Build the unit tests" ON)
if(VARVE_TESTS)
  add_subdirectory(tests/unit)
  # Not built under this name. It gives lint their flags.
  add_library(harness_shims OBJECT EXCLUDE_FROM_ALL tests/harness/failing_disk.cpp tests/harness/timed_lock.cpp
              tests/upgrade/future_clock.cpp)
endif()
if(VARVE_SANITIZER STREQUAL "thread")
  target_sources(varve PRIVATE tests/harness/timed_lock.cpp)
endif()
if(VARVE_TESTS AND NOT VARVE_SANITIZER STREQUAL "thread") # It has one thread.
  add_subdirectory(tests/simulator)
endif()
if(VARVE_TESTS OR VARVE_SANITIZER STREQUAL "fuzzer")
  add_subdirectory(tests/fuzz)
endif()
