#pragma once

#ifdef RIPPLE_EXPORTS
#define RIPPLE_API __declspec(dllexport)
#else
#define RIPPLE_API
#endif

RIPPLE_API int ripple_twice(int height);
RIPPLE_API const char* ripple_build();
