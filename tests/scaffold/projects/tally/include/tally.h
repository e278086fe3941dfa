#pragma once
#include <zlib.h>

uLong tally(const char* text);
