/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The structures that the static part of ittnotify, which is linked into the program, shares with
 * whichever library INTEL_LIBITTNOTIFY64 names. Members that are not used here are only padding.
 */
#ifndef SEP_ITT_ABI_H
#define SEP_ITT_ABI_H

#include <pthread.h>
#include <stdint.h>

#define ITT_SCOPE_HOST		1U
#define ITT_NO_TIMESTAMP	UINT64_MAX

struct itt_id {
	uint64_t words[3];
};

/* The static part makes its own of these two until it has loaded us, with a @name of 0. */
struct itt_domain {
	int enabled;		/* the program may clear this */
	const char *text;
	void *unused0;
	uint32_t name;		/* left to the library */
	void *unused1[2];
};

struct itt_string {
	const char *text;
	void *unused0;
	uint32_t name;		/* likewise */
	void *unused1[2];
};

typedef void (*itt_function)(void);

/* The program calls through *@pointer, unless that is NULL. */
struct itt_entry {
	const char *symbol;	/* NULL ends the list */
	itt_function *pointer;
	itt_function unused;
	itt_function if_absent;
	unsigned int group;	/* a bit */
};

struct itt_client {
	uint64_t unused0[7];
	pthread_mutex_t unused1;
	void *unused2[3];
	struct itt_entry *entries;
};

/* The only symbol that the library exports. Each copy of the static part calls it once. */
void itt_api_init(struct itt_client *client, unsigned int groups) __asm__("__itt_api_init");

#endif
