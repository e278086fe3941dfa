# The installed files hold no absolute path, so the package can move without patching.
include(CMakePackageConfigHelpers)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/forgecore)
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set_target_properties(forgecore PROPERTIES INSTALL_RPATH "$ORIGIN")
set_target_properties(forgecore_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

install(TARGETS forgecore EXPORT forgecore INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS forgecore_cli)
install(DIRECTORY include/forgecore TYPE INCLUDE)
install(FILES proto/model.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/forgecore)

install(EXPORT forgecore NAMESPACE forgecore:: FILE forgecore-targets.cmake
        DESTINATION ${cmake_folder})
write_basic_package_version_file(forgecore-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/forgecore-config.cmake ${PROJECT_BINARY_DIR}/forgecore-config-version.cmake
        DESTINATION ${cmake_folder})

file(RELATIVE_PATH pkgconfig_to_prefix /${pkgconfig_folder} /)
configure_file(cmake/forgecore.pc.in forgecore.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/forgecore.pc DESTINATION ${pkgconfig_folder})
