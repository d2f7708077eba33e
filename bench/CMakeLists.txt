add_executable(scaling scaling.c)
target_link_libraries(scaling PRIVATE librailspine)
