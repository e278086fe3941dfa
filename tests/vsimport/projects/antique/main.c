#include <stdio.h>

int step(void);

int main(void) { return printf("%s %d\n", GREETING, step()) < 0; }
