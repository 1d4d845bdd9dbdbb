# Puts the files of the web console into the binary, as they are.

file(GLOB console_files CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/server/console/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${console_files})

set(entries "")
foreach(path ${console_files})
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"end_of_file(${text})end_of_file\"},\n")
endforeach()

set(table ${CMAKE_BINARY_DIR}/generated/console_files.inc)
file(WRITE ${table}.new "${entries}")
file(COPY_FILE ${table}.new ${table} ONLY_IF_DIFFERENT)
set_source_files_properties(server/console/console.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_BINARY_DIR}/generated)
