// SPDX-License-Identifier: GPL-2.0
/*
 * plugin_host ITERATIONS LIBRARY...: loads each build of plugin.S in turn, prints its address, has
 * it call leaf(), and unloads it.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long iterations;

static void leaf(void)
{
	for (unsigned long i = 0; i < iterations; i++)
		__asm__ volatile("");
}

int main(int argc, char **argv)
{
	iterations = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	for (int i = 2; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*outer)(void (*function)(void)) = library ? dlsym(library, "outer") : NULL;

		if (!outer) {
			fprintf(stderr, "%s\n", dlerror());
			return 1;
		}
		printf("%p\n", outer);
		outer(leaf);
		dlclose(library);
	}
	return 0;
}
