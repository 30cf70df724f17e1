/* SPDX-License-Identifier: GPL-2.0 */
/* Probes on the kernel's tracepoints, which modules can look up but not link to. */
#ifndef SEP_HOOKS_H
#define SEP_HOOKS_H

#include <linux/types.h>

struct sep_hook {
	const char *name;	/* NULL ends an array */
	void *probe;
	struct tracepoint *tracepoint;
};

/* Adds all of @hooks or none. The caller serializes. */
bool sep_hooks_add(struct sep_hook *hooks, void *data);
/* The probes can still be running until sep_hooks_wait() returns. */
void sep_hooks_remove(struct sep_hook *hooks, void *data);
void sep_hooks_wait(void);

#endif
