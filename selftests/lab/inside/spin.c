// SPDX-License-Identifier: GPL-2.0
/* spin N: N rounds of four instructions, one of them a branch. */
#include <err.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	unsigned long rounds = argc == 2 ? strtoul(argv[1], NULL, 0) : 0;

	if (!rounds)
		errx(2, "usage: spin ROUNDS");
	asm volatile("1: nop; nop; dec %0; jnz 1b" : "+r"(rounds) : : "cc");
	return 0;
}
