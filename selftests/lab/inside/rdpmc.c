// SPDX-License-Identifier: GPL-2.0
/* rdpmc INDEX: prints that counter of the current CPU, or dies of the fault. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: rdpmc INDEX");
	printf("%llu\n", __rdpmc(strtoul(argv[1], NULL, 0)));
	return 0;
}
