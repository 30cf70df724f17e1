// SPDX-License-Identifier: GPL-2.0
/*
 * plugins ROUNDS ITERATIONS LIBRARY...: loads each library in turn, at the same address, and spins
 * below it. Built with -DENTER and -DSLOTS, this file is such a library.
 *
 * The libraries differ only in the size of a frame, which is full of its own return address. So the
 * rules of a library that has gone lead to a stack that looks right, with too many frames.
 */
#include <dlfcn.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline, noipa))

typedef void enter_t(void (*call)(long), long iterations);

#ifdef ENTER
enter_t ENTER;

void ENTER(void (*call)(long), long iterations)
{
	void *volatile slots[SLOTS];

	for (int i = 0; i < SLOTS; i++)
		slots[i] = __builtin_return_address(0);
	call(iterations);
	(void)slots[0];
}
#else
static KEEP void leaf(long iterations)
{
	while (iterations--)
		__asm__ volatile("");
}

static KEEP void visit(enter_t *enter, long iterations)
{
	enter(leaf, iterations);
}

int main(int argc, char **argv)
{
	void *first = NULL;

	for (long rounds = strtol(argv[1], NULL, 10); rounds--;) {
		for (int i = 3; i < argc; i++) {
			void *library = dlopen(argv[i], RTLD_NOW);
			void *enter = dlsym(library, "small") ?: dlsym(library, "large");

			first = first ?: enter;
			if (!enter || enter != first)
				return 1;
			visit((enter_t *)enter, strtol(argv[2], NULL, 10));
			dlclose(library);
		}
	}
	return 0;
}
#endif
