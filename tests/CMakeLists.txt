pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support.c)
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC librailspine PkgConfig::CMOCKA)

# tests/LAYER/NAME_test.c becomes the test LAYER_NAME. All run from the project's root.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(program IN LISTS programs)
  string(REGEX REPLACE "(.*)/(.*)_test.c" "\\1_\\2" name ${program})
  add_executable(${name} ${program})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
target_link_options(base_exhaustion PRIVATE -Wl,--wrap=calloc,--wrap=realloc)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.py)
foreach(program IN LISTS programs)
  string(REGEX REPLACE "(.*)/(.*)_test.py" "\\1_\\2" name ${program})
  add_test(NAME ${name} COMMAND python3 -B tests/${program} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "RAILSPINE=$<TARGET_FILE:railspine>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.sh)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "(.*)/(.*)_test.sh" "\\1_\\2" name ${script})
  add_test(NAME ${name} COMMAND bash tests/${script} $<TARGET_FILE:railspine>
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# These link the library into programs that have no sanitizer's runtime.
if(RAILSPINE_SANITIZE OR RAILSPINE_SANITIZE_THREADS)
  set_tests_properties(library_binding library_install library_python PROPERTIES DISABLED ON)
endif()

add_subdirectory(fuzz)
