// Two add-ons for test_addons.cpp: a sound one, and one from a later interface.
#include <forgecore/addon.h>

FC_DEFINE_ADDON(sample)

FC_API fc_status fc_sample_fail() { return fc_set_error(FC_ERROR_LIMIT, "from the add-on"); }

FC_API int fc_future_interface_version() { return FC_ADDON_INTERFACE_VERSION + 1; }
