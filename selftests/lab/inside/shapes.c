// SPDX-License-Identifier: GPL-2.0
/*
 * shapes ROUNDS NAME...: runs each named loop for ROUNDS rounds. They are written in assembly, so
 * that the events of one round are known.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LOOP(name, body) \
	asm(".globl " #name "; .type " #name ", @function; " #name ": xor %eax, %eax; 1: " body \
	    "; dec %rdi; jnz 1b; ret; .size " #name ", . - " #name); \
	void name(unsigned long rounds, char *memory, unsigned long mask)

#define FUNCTION(name, body) \
	asm(".type " #name ", @function; " #name ": " body "; ret; .size " #name ", . - " #name)

#define MEMORY		((char *)0x40000000)
#define MEMORY_SIZE	(8 << 20)
#define NEXT_LINE	"add $64, %rax; and %rdx, %rax"

asm(".text");
/* Five instructions, with one access to the next cache line of the memory that the mask leaves */
LOOP(cached, "mov (%rsi,%rax), %rcx; " NEXT_LINE);
LOOP(nearby, "mov (%rsi,%rax), %rcx; " NEXT_LINE);
LOOP(distant, "mov (%rsi,%rax), %rcx; " NEXT_LINE);
LOOP(strided, "mov (%rsi,%rax), %rcx; " NEXT_LINE);
LOOP(writing, "mov %rcx, (%rsi,%rax); " NEXT_LINE);
/* Six instructions, which copy a byte to where every cache puts it in the place of its source */
LOOP(copying, "mov (%rsi,%rax), %cl; mov %cl, 2 << 20(%rsi,%rax); inc %rax; and %rdx, %rax");
/* 38 instructions, one of them a taken branch */
LOOP(straight, ".rept 36; nop; .endr");
/* 10 instructions, 9 of them taken branches */
LOOP(jumping, ".rept 8; jmp 2f; int3; 2:; .endr");
/* A conditional branch that is taken in every other round, over a nop */
LOOP(erratic, "test $1, %dil; jz 2f; nop; 2:");
/* Three calls and three returns */
LOOP(calling, "call outer");
/* Of everything a little: a load from L1 and one from L2, a store, a call and an erratic branch */
LOOP(mixed, "mov (%rsi,%rax), %rcx; " NEXT_LINE "; call leaf; test $1, %dil; jz 2f; nop; 2:");
FUNCTION(leaf, ".rept 20; nop; .endr");
/* Two calls, and then a loop long enough for an interrupt to find it still running */
LOOP(nested, "call upper");
FUNCTION(upper, "call lower");
FUNCTION(lower, "mov $500, %ecx; 3: dec %ecx; jnz 3b");
FUNCTION(outer, "call middle");
FUNCTION(middle, "call inner");
FUNCTION(inner, ".rept 40; nop; .endr");

static const struct shape {
	const char *name;
	void (*run)(unsigned long rounds, char *memory, unsigned long mask);
	unsigned long bytes;
} shapes[] = {
	{ "cached", cached, 4 << 10 },
	{ "nearby", nearby, 128 << 10 },
	{ "distant", distant, 1 << 20 },
	{ "strided", strided, MEMORY_SIZE },
	{ "writing", writing, MEMORY_SIZE },
	{ "copying", copying, 1 << 20 },
	{ "straight", straight, 0 },
	{ "jumping", jumping, 0 },
	{ "erratic", erratic, 0 },
	{ "calling", calling, 0 },
	{ "mixed", mixed, 128 << 10 },
	{ "nested", nested, 0 },
	{}
};

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 2 ? strtoul(argv[1], NULL, 0) : 0;
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;

	if (!rounds)
		errx(2, "usage: shapes ROUNDS NAME...");
	if (mmap(MEMORY, MEMORY_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0) != MEMORY)
		err(1, "mmap");
	for (int i = 2; i < argc; i++) {
		const struct shape *shape = shapes;

		while (shape->name && strcmp(shape->name, argv[i]) != 0)
			shape++;
		if (!shape->name)
			errx(2, "no shape '%s'", argv[i]);
		shape->run(rounds, MEMORY, shape->bytes - 1);
	}
	return 0;
}
