# The C library, and what `cmake --install` puts beside it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(ZLIB REQUIRED)

add_library(vrf_fast SHARED model_file.cpp safetensors.cpp vrf.cpp)
add_library(vrf_fast::vrf_fast ALIAS vrf_fast)
target_link_libraries(vrf_fast PRIVATE vrf_core nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_link_options(vrf_fast PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(vrf_fast INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(vrf_fast PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/vrf_fast)
set(models ${CMAKE_INSTALL_DATADIR}/vrf_fast)
configure_package_config_file(config.cmake.in vrf_fast-config.cmake
  INSTALL_DESTINATION ${package} PATH_VARS models)
write_basic_package_version_file(vrf_fast-config-version.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH up ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(vrf_fast.pc.in vrf_fast.pc @ONLY)

install(TARGETS vrf_fast EXPORT targets)
install(EXPORT targets NAMESPACE vrf_fast:: DESTINATION ${package})
install(DIRECTORY ../include/ TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/vrf_fast/models/ DESTINATION ${models})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/vrf_fast-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/vrf_fast-config-version.cmake DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/vrf_fast.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
