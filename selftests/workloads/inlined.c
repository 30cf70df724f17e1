// SPDX-License-Identifier: GPL-2.0
/* inlined ITERATIONS: main() calls outer(), whose time is all in the inlined function mix(). */
#include <stdlib.h>

unsigned long sink;

static __always_inline unsigned long mix(unsigned long value, unsigned long iterations)
{
	while (iterations--)
		value = value * 6364136223846793005UL + (value >> 7);
	return value;
}

static __attribute__((noinline)) void keep(unsigned long value)
{
	sink = value;
}

static __attribute__((noinline)) void outer(unsigned long iterations)
{
	keep(mix(sink, iterations));
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	outer(strtoul(argv[1], NULL, 0));
	return 0;
}
