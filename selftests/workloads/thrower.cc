// SPDX-License-Identifier: GPL-2.0
/*
 * Leaves nested calls in each way that is no return. It does so twice, and between the two it
 * traps, so it can only run under a tracer.
 */
#include <csetjmp>
#include <ucontext.h>
#include <unistd.h>

#define KEEP extern "C" __attribute__((noipa))

static volatile long sink;
static jmp_buf jump;
static ucontext_t context, abandoned;

struct guard {
	~guard() { sink = sink + 1; }
};

KEEP void throw_leaf(void) { throw 1; }
KEEP void jump_leaf(void) { _longjmp(jump, 1); }
KEEP void set_leaf(void) { setcontext(&context); sink = 0; }
KEEP void swap_leaf(void) { swapcontext(&abandoned, &context); sink = 0; }

KEEP void middle(void (*leaf)(void))
{
	guard cleaned_up;

	leaf();
}

KEEP void rethrower(void)
{
	try {
		middle(throw_leaf);
	} catch (...) {
		throw;
	}
}

KEEP void catcher(void)
{
	try {
		rethrower();
	} catch (int) {
		sink = 0;
	}
}

KEEP void jumper(void)
{
	if (!_setjmp(jump))
		middle(jump_leaf);
}

KEEP void switcher(void (*leaf)(void))
{
	volatile bool returned = false;

	getcontext(&context);
	if (!returned) {
		returned = true;
		middle(leaf);
	}
}

int main()
{
	for (int round = 0; round < 2; round++) {
		if (round)
			asm volatile("int3");
		catcher();
		jumper();
		switcher(set_leaf);
		switcher(swap_leaf);
	}
	_exit(0);
}
