# One test program for each source folder: the files in tests/unit/NAME/ become build/test_NAME.

add_compile_options(-O0) # Test bodies are slow to optimize and quick to run.
add_library(catch_main OBJECT main.cpp)

foreach(folder core config sql expr formats storage query replication ddl migrate server)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE varve_${folder} catch_main)
  endif()
endforeach()
