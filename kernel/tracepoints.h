/* SPDX-License-Identifier: GPL-2.0 */
/* Probes on the kernel's tracepoints, which modules can look up by name but not link to. */
#ifndef SEP_TRACEPOINTS_H
#define SEP_TRACEPOINTS_H

#include <linux/tracepoint.h>

struct sep_tracepoint {
	const char *name;	/* NULL ends an array */
	void *function;
	struct tracepoint *tracepoint;
};

/* Registers all of @probes or none. The caller serializes. */
bool sep_tracepoints_register(struct sep_tracepoint *probes, void *data);
/* The probes can still be running until tracepoint_synchronize_unregister() returns. */
void sep_tracepoints_unregister(struct sep_tracepoint *probes, void *data);

#endif
