#include "squeeze.h"

#include <zlib.h>

unsigned long squeeze_bound(unsigned long size) { return compressBound(size); }
