#include "squeeze.h"

int main(void) { return squeeze_bound(1000) < 1000; }
