/* SPDX-License-Identifier: GPL-2.0 */
/* What every export is given, and the formats. Errors of writing stay in the stream. */
#ifndef SEP_EXPORT_EXPORT_H
#define SEP_EXPORT_EXPORT_H

#include <stdio.h>

#include "output/view.h"

struct export {
	struct view *view;
	struct profile *profile;

	ARRAY(uint32_t) events;		/* those that have samples, and never none */
	const char *fields;		/* -perf-script, or NULL */
	bool quiet;
	FILE *out;
};

int export_folded(const struct export *export, struct error *err);
int export_pprof(const struct export *export, struct error *err);
int export_perf(const struct export *export, struct error *err);
int export_html(const struct export *export, struct error *err);

static inline const struct tb7_event *export_event(const struct export *export, size_t index)
{
	return &export->profile->events.items[export->events.items[index]];
}

/* Refuses stacks and lists of branches that are longer than any that sep takes. */
int export_check_depths(const struct profile *profile, struct error *err);

/* To be freed: the function's name, or its module's in brackets if it has none. */
char *export_function_name(struct profile *profile, uint32_t function);

/* What stands at the root of a stack that is not whole, or NULL. */
static inline const char *export_stack_flaw(uint64_t flags)
{
	return flags & TB7_SAMPLE_WITHHELD ? "[withheld]" : flags & TB7_SAMPLE_CUT ? "[cut]" : NULL;
}

#endif
