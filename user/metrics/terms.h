/* SPDX-License-Identifier: GPL-2.0 */
/* Sums of events, written "[-] [N*]EVENT {+|- [N*]EVENT}". */
#ifndef SEP_METRICS_TERMS_H
#define SEP_METRICS_TERMS_H

#include <stdbool.h>

struct term {
	int factor;
	char event[64];
};

/* Takes the next term off *@sum, which may be NULL. False at its end. */
bool term_next(const char **sum, struct term *term);

/* Whether a CPU or a file has the event @name. */
typedef bool event_test_fn(const char *name, const void *context);

/* Whether @has every event of @sum. */
bool terms_exist(const char *sum, event_test_fn *has, const void *context);

/* An event_test_fn whose context is a struct core of the processor. */
bool core_has_event(const char *name, const void *core);

#endif
