#include <cstdio>

#include "saxpy.h"

int main() {
  const float x[] = {1, 2};
  float y[] = {10, 20};
  saxpy(2, 3, x, y);
  std::printf("%g %g\n", y[0], y[1]);
}
