// SPDX-License-Identifier: GPL-2.0
/*
 * split ROUNDS | split SECONDSs [stalls]
 *
 * A round is exactly 100,000 instructions: 70% in seventy() and 30% in thirty(),
 * both called from rounds(). It has about 50,000 branches. A period near a
 * multiple of a round can put every sample into one of the two.
 * With "stalls", it prints each long time for which it did not run, in seconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define STALL_SECONDS 0.1

#define SPIN(name, iterations)			\
	".globl " #name "\n"			\
	".type " #name ", @function\n"		\
	#name ":\n"				\
	"	push %rbp\n"			\
	"	mov %rsp, %rbp\n"		\
	"	mov $" #iterations ", %eax\n"	\
	"1:	dec %eax\n"			\
	"	jnz 1b\n"			\
	"	pop %rbp\n"			\
	"	ret\n"				\
	".size " #name ", . - " #name "\n"

__asm__(".text\n"
	SPIN(seventy, 34996)
	SPIN(thirty, 14997)
	".globl rounds\n"
	".type rounds, @function\n"
	"rounds:\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"1:	call seventy\n"
	"	call thirty\n"
	"	dec %rdi\n"
	"	jnz 1b\n"
	"	pop %rbp\n"
	"	ret\n"
	".size rounds, . - rounds\n");

void rounds(unsigned long count);

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	char *unit = "";
	double amount = argc > 1 ? strtod(argv[1], &unit) : 0, time = now(), end = time + amount;

	if (amount <= 0 || (*unit != 's' && amount < 1)) {
		fputs("usage: split ROUNDS | split SECONDSs [stalls]\n", stderr);
		return 2;
	}
	if (*unit != 's')
		rounds((unsigned long)amount);
	while (*unit == 's' && time < end) {
		double before = time;

		rounds(50);
		time = now();
		if (argc > 2 && time - before > STALL_SECONDS)
			dprintf(STDOUT_FILENO, "%f\n", time - before);
	}
	return 0;
}
