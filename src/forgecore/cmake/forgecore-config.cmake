# Defines the target forgecore::forgecore. The library's own dependencies are all private.
include("${CMAKE_CURRENT_LIST_DIR}/forgecore-targets.cmake")
