# Installs the program, the library, its headers, and what find_package(winesap) reads.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/winesap)

install(TARGETS winesap EXPORT winesap INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET winesap_program)
  install(TARGETS winesap_program)
endif()
install(DIRECTORY include/winesap TYPE INCLUDE)
install(EXPORT winesap NAMESPACE winesap:: FILE winesap-targets.cmake DESTINATION ${package_dir})

configure_file(cmake/winesap-config.cmake.in winesap-config.cmake @ONLY)
write_basic_package_version_file(winesap-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/winesap-config.cmake
              ${PROJECT_BINARY_DIR}/winesap-config-version.cmake
        DESTINATION ${package_dir})
