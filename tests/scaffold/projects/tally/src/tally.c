#include "tally.h"

#include <string.h>

uLong tally(const char* text) { return crc32(0, (const Bytef*)text, strlen(text)); }
