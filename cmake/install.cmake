# What `cmake --install` puts where. Nothing installed names the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(RAILSPINE_PYTHON_DIR lib/python3/dist-packages CACHE STRING
    "Where the Python module goes, under the prefix")
set(made ${PROJECT_BINARY_DIR}/for-install)

# The way from one installed folder to another.
function(path_between out from to)
  get_filename_component(from "${from}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  get_filename_component(to "${to}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  file(RELATIVE_PATH path "${from}" "${to}")
  string(REGEX REPLACE "/$" "" path "${path}")
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

install(TARGETS railspine)
set_target_properties(librailspine PROPERTIES EXPORT_NAME static)
set_target_properties(librailspine_shared PROPERTIES EXPORT_NAME railspine)
install(TARGETS librailspine librailspine_shared EXPORT railspine
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/railspine TYPE INCLUDE)

install(EXPORT railspine NAMESPACE railspine:: FILE railspine-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/railspine)
write_basic_package_version_file(${made}/railspine-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${made}/railspine-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/railspine)

# `pkg-config --static` leaves the linker to prefer the shared library, so the archive has a name of
# its own.
path_between(to_headers ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_INCLUDEDIR})
list(JOIN dependencies " " dependency_flags)
set(link_flags "-L\${libdir} -lrailspine")
configure_file(cmake/railspine.pc.in ${made}/railspine.pc @ONLY)
set(link_flags "\${libdir}/librailspine.a ${dependency_flags}")
configure_file(cmake/railspine.pc.in ${made}/railspine-static.pc @ONLY)
install(FILES ${made}/railspine.pc ${made}/railspine-static.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

path_between(to_library ${RAILSPINE_PYTHON_DIR}/railspine ${CMAKE_INSTALL_LIBDIR})
file(CONFIGURE OUTPUT ${made}/library.path CONTENT "${to_library}\n")
install(DIRECTORY python/railspine DESTINATION ${RAILSPINE_PYTHON_DIR}
        PATTERN __pycache__ EXCLUDE PATTERN library.path EXCLUDE)
install(FILES ${made}/library.path DESTINATION ${RAILSPINE_PYTHON_DIR}/railspine)

add_custom_command(
  OUTPUT ${made}/man1/railspine.1
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:railspine> -DFOLDER=${made} -P
          ${PROJECT_SOURCE_DIR}/cmake/manuals.cmake
  DEPENDS railspine cmake/manuals.cmake
  VERBATIM)
add_custom_target(manuals ALL DEPENDS ${made}/man1/railspine.1)
install(DIRECTORY ${made}/man1 TYPE MAN)
install(FILES ${made}/completion.bash RENAME railspine
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${made}/completion.zsh RENAME _railspine
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${made}/completion.fish RENAME railspine.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/collect DESTINATION ${CMAKE_INSTALL_DATADIR}/railspine)
install(DIRECTORY deploy DESTINATION ${CMAKE_INSTALL_DATADIR}/railspine USE_SOURCE_PERMISSIONS)
if(EXISTS ${PROJECT_SOURCE_DIR}/schemas)
  install(DIRECTORY schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/railspine)
endif()

# All that is installed, without the benchmarks and tests.
add_custom_target(product)
add_dependencies(product manuals librailspine_shared)
