# The flags of `./run test --sanitize`. They are chosen to build quickly: -Og takes a fifth less time than -O1.

set(CMAKE_CXX_FLAGS_SANITIZED "-Og -g1 -fno-omit-frame-pointer")
add_compile_options(-Wno-error) # Instrumented code draws false warnings.

if(VARVE_SANITIZER STREQUAL "address")
  add_compile_options(
    -fsanitize=address,undefined
    --param=asan-instrumentation-with-call-threshold=0) # Calls compile faster than inlined checks.
  # Linked as shared libraries, UBSan ignores log_path, and the tests would miss its reports.
  add_link_options(-fsanitize=address,undefined -static-libasan -static-libubsan)
elseif(VARVE_SANITIZER STREQUAL "thread")
  add_compile_options(-fsanitize=thread -Wno-tsan) # The warning is about fences, which Asio uses.
  add_link_options(-fsanitize=thread)
elseif(VARVE_SANITIZER STREQUAL "fuzzer") # With clang, for `./run fuzz`.
  set(CMAKE_CXX_FLAGS_SANITIZED "-O1 -gline-tables-only -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=address,fuzzer-no-link -fsanitize-address-outline-instrumentation -w)
  add_link_options(-fsanitize=address,fuzzer-no-link)
else()
  message(FATAL_ERROR "VARVE_SANITIZER is '${VARVE_SANITIZER}', but must be address, thread or fuzzer.")
endif()
