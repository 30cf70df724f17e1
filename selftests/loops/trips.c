// SPDX-License-Identifier: GPL-2.0
/* trips ROUNDS: loops of known trip counts. Build it with -O1, which leaves them as they are. */
#include <stdlib.h>

static long sink;

#define COUNTED(name)						\
	static __attribute__((noinline)) void name(int n)	\
	{							\
		for (int i = 0; i < n; i++)			\
			asm volatile("incq %0" : "+m"(sink));	\
	}

COUNTED(seven)
COUNTED(hundred)
COUNTED(five_or_fifteen)

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : 0;

	for (long round = 0; round < rounds; round++) {
		seven(7);
		hundred(100);
		five_or_fifteen(round % 2 ? 5 : 15);
	}
	return 0;
}
