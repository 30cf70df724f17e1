/* SPDX-License-Identifier: GPL-2.0 */
/* The exports, and what each is given. Write errors are left in the stream, for the caller. */
#ifndef SEP_EXPORT_EXPORT_H
#define SEP_EXPORT_EXPORT_H

#include <stdio.h>

#include "report/kinds.h"

struct export {
	struct view *view;
	struct profile *profile;

	ARRAY(uint32_t) events;		/* those that have samples; at least one */
	const char *fields;		/* -perf-script, or NULL */
	FILE *out;
	const char *path;		/* that @out will have, if it is a file; or NULL */
};

struct export_format {
	const char *name, *ending;
	int (*write)(const struct export *export, struct error *err);
	unsigned int flags;	/* REPORT_*: the options that it has a use for */
	bool is_text;		/* so it may go to a terminal */
};

/* Ends with one that has no name. */
extern const struct export_format export_formats[];
extern const struct keywords export_names;

/* Refuses stacks and lists of branches that are longer than any that sep records. */
int export_check_depths(const struct profile *profile, struct error *err);

int export_folded(const struct export *export, struct error *err);
int export_pprof(const struct export *export, struct error *err);
int export_perf(const struct export *export, struct error *err);
int export_script(const struct export *export, struct error *err);
int export_html(const struct export *export, struct error *err);

static inline const struct tb7_event *export_event(const struct export *export, size_t index)
{
	return &export->profile->events.items[export->events.items[index]];
}

/* To be freed: the function's name, or its module's in brackets if it has none. */
static inline char *export_function_name(struct profile *profile, uint32_t function)
{
	const struct profile_function *item = &profile->functions.items[function];
	const char *module = or_unknown(profile->objects.items[item->object].name);

	if (item->symbol)
		return xstrdup(profile_function_name(profile, function));
	return xasprintf(module[0] == '[' ? "%s" : "[%s]", module);
}

#endif
