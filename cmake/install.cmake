# What `cmake --install` installs, and so what the Debian package holds. arrow.cmake adds Arrow's libraries.

install(TARGETS varve)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/varve)
install(DIRECTORY docs DESTINATION share/doc/varve)
install(DIRECTORY config DESTINATION share/doc/varve FILES_MATCHING PATTERN "*.yaml" PATTERN "demo*" EXCLUDE)

# The unit names the program by its path, and --prefix is known only when this runs.
install(CODE "set(unit_source \"${CMAKE_SOURCE_DIR}/config/varve.service\")")
install(CODE [[
  file(READ "${unit_source}" unit)
  string(REPLACE "/usr/local/bin/" "${CMAKE_INSTALL_PREFIX}/bin/" unit "${unit}")
  set(unit_path "${CMAKE_INSTALL_PREFIX}/lib/systemd/system/varve.service")
  message(STATUS "Installing: $ENV{DESTDIR}${unit_path}")
  file(WRITE "$ENV{DESTDIR}${unit_path}" "${unit}")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit_path}")
]])
