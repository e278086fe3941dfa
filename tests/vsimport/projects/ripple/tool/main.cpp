#include <cstdio>

#include "Ripple/Ripple.h"

int main() { std::printf("%s %d\n", ripple_build(), ripple_twice(21)); }
