// SPDX-License-Identifier: GPL-2.0
/* bpf_maps ROUNDS: copies a large value into a BPF map that often, and prints its CPU time. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint32_t key;
static char value[256 << 10];
static union bpf_attr create, update;

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	struct timespec used;

	create.map_type = BPF_MAP_TYPE_ARRAY;
	create.key_size = sizeof(key);
	create.value_size = sizeof(value);
	create.max_entries = 1;
	update.map_fd = (uint32_t)syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
	update.key = (uintptr_t)&key;
	update.value = (uintptr_t)value;
	while (rounds--) {
		if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update))) {
			perror("bpf");
			return 1;
		}
	}
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	printf("%f\n", (double)used.tv_sec + (double)used.tv_nsec / 1e9);
	return 0;
}
