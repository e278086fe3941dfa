/* Add-ons: plug-ins that are packaged separately and work with every variant of the core.
 *
 * The add-on NAME (lower-case letters and digits)
 * - is the library libforgecore_NAME.so, installed beside libforgecore by package forgecore-NAME;
 * - declares its functions, FC_API and named fc_NAME_*, in <forgecore/NAME.h>;
 * - has FC_DEFINE_ADDON(NAME) in one of its source files;
 * - uses the core through its C API alone, throws no exceptions, and fails by returning
 *   fc_set_error(status, message).
 *
 * A program either links the add-on like any library or finds it with fc_addon_symbol.
 */
#ifndef FORGECORE_ADDON_H
#define FORGECORE_ADDON_H

#include <forgecore/forgecore.h>

/* The version of the contract above. The core rejects add-ons built for another version. */
#define FC_ADDON_INTERFACE_VERSION 1

#define FC_DEFINE_ADDON(name)                     \
  FC_API int fc_##name##_interface_version(void); \
  int fc_##name##_interface_version(void) { return FC_ADDON_INTERFACE_VERSION; }

/* Copies `message` (UTF-8) to this thread's fc_last_error() and returns `status`. */
FC_API fc_status fc_set_error(fc_status status, const char* message);

/* Looks up the address of `symbol`, such as "fc_image_open", in the add-on `name`, such as "image".
 * The add-on is loaded once, from libforgecore's own folder and no other, and stays loaded.
 * If it is missing, the status is FC_ERROR_UNAVAILABLE and the message names its package. */
FC_API fc_status fc_addon_symbol(const char* name, const char* symbol, void** address);

#endif
