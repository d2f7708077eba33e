cmake_minimum_required(VERSION 3.19)
project(step LANGUAGES C CXX)
find_package(railspine 0.1 REQUIRED)

add_executable(step step.c)
target_link_libraries(step PRIVATE railspine::railspine)

add_executable(step-static step.c)
target_link_libraries(step-static PRIVATE railspine::static)

# The same source, as C++.
configure_file(step.c step.cpp COPYONLY)
add_executable(step-cpp ${PROJECT_BINARY_DIR}/step.cpp)
target_link_libraries(step-cpp PRIVATE railspine::railspine)

add_executable(step-cpp-static ${PROJECT_BINARY_DIR}/step.cpp)
target_link_libraries(step-cpp-static PRIVATE railspine::static)
