# Libraries with a CMake package. The others are linked by name; ./run installs all of them.

find_package(Boost 1.81 REQUIRED COMPONENTS program_options)
find_package(dragonbox REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
