/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model that every output reads: a file's facts, checked and in memory. Its
 * samples stay in the file, and profile_each_sample() goes through them.
 *
 * The arrays that rows refer to are indexed by row number. Item 0 is blank, and
 * stands for "none" or "unknown".
 */
#ifndef SEP_PROFILE_PROFILE_H
#define SEP_PROFILE_PROFILE_H

#include <obstack.h>

#include "profile/progress.h"
#include "tb7/reader.h"

struct profile_cpu {
	bool sampled;
	const char *core;	/* its type on a hybrid machine; else NULL or "" */
	struct tb7_totals totals;
	struct tb7_count *counts;	/* by event, or NULL */
};

struct profile_thread {
	uint32_t process, tid;
	uint32_t first;		/* the row of this thread under its first name */
	const char *name, *cgroup;
	const char *last_name;	/* in the row @first */
};

struct profile_location {
	uint64_t offset;
	uint32_t module;
	uint32_t function;	/* set by profile_open() */
	uint32_t line, nr_lines;	/* in @lines: its function's, then those inlined there */
};

struct profile_line {
	const char *file;
	const char *symbol;	/* of the inlined function; "" at depth 0 */
	const char *origin;	/* of that function, or at depth 0 of the symbol's own */
	uint32_t number;
	uint32_t function;	/* of @symbol, if the profile is opened with those */
};

struct profile_branch {
	uint32_t older, from, to;
	uint16_t flags, cycles;
};

struct profile_frame {
	uint32_t caller, location;
	bool exact;
};

/* A program, library or kernel module, however many module rows it has. */
struct profile_object {
	const char *name, *path, *build_id;
};

/* All the code of one function in one object, or all the object's code that has no name. */
struct profile_function {
	const char *symbol;	/* NULL for the latter */
	const char *name;	/* see profile_function_name() */
	uint32_t object;
	bool nameless;		/* the latter, or it is named by its offset */

	/* What tells it from others of its name: see namesakes.h. */
	const char *origin;	/* as in its row of symbols; or of lines, if it has a @host */
	const char *file;	/* of one of its lines, or "" */
	const char *host;	/* if it is only ever inlined, a symbol that holds it; else NULL */
	bool has_namesakes;	/* in its module, sampled or not */
	bool is_copy;		/* a header defines it, for each unit that uses it */
	uint8_t detail;		/* that its name is shown with */

	/* The functions that were folded into it, as in its row of symbols. */
	uint32_t nr_others;
	const char *others;
};

struct profile {
	struct tb7_reader *reader;
	struct obstack texts;

	struct tb7_run run;

	ARRAY(const char *) arguments;
	ARRAY(struct profile_cpu) cpus;		/* by CPU number */
	ARRAY(struct tb7_event) events;		/* from 0 */
	ARRAY(struct tb7_moment) moments;	/* but for flushes */
	ARRAY(struct tb7_notice) notices;
	struct tb7_end end;			/* until there is one, the last flush's time */
	bool has_run, has_end, has_program;
	int program_status;

	ARRAY(struct tb7_module) modules;
	ARRAY(struct tb7_process) processes;
	ARRAY(struct profile_thread) threads;
	ARRAY(struct profile_location) locations;
	ARRAY(struct profile_frame) frames;
	ARRAY(struct tb7_mapping) mappings;	/* by process, then module */
	ARRAY(struct tb7_symbol) symbols;
	ARRAY(struct tb7_naming) namings;
	ARRAY(const char *) source_texts;
	ARRAY(struct profile_line) lines;
	ARRAY(struct profile_branch) branches;
	ARRAY(struct tb7_region) regions;
	ARRAY(struct tb7_life) lives;
	ARRAY(struct tb7_count) readings;	/* the counts that have a time */

	ARRAY(struct profile_object) objects;
	ARRAY(struct profile_function) functions;
	/* The last two functions are labels for the part of a stack that is missing. */
	uint32_t cut_function, withheld_function;
	bool kernel_unnamed;			/* it has locations, and no names at all */
	bool inlined;				/* inlined functions are among @functions */

	/* What percentages are of: the filter's event, or the first that has plain samples. */
	uint32_t main_event;
	bool event_chosen;
	struct filter *filter;			/* or NULL */
	struct progress progress;		/* of profile_each_sample() */
	uint64_t nr_scanned;			/* by its last call, before the filter */
};

struct profile_options {
	const char *const *search_dirs;		/* ends in NULL, or is NULL */
	bool inlined;
};

/* Reads the facts as they are. @fd and @path, which is for messages, must outlive the profile. */
struct profile *profile_load(int fd, const char *path, struct error *err);
/* Only what naming needs: none of the tables that grow with the samples or the tasks. */
struct profile *profile_load_for_naming(int fd, const char *path, struct error *err);

/* profile_load(), then gives each location its function, naming what an unfinished file lacks. */
struct profile *profile_open(int fd, const char *path, struct error *err);
struct profile *profile_open_with(int fd, const char *path, const struct profile_options *options,
				  struct error *err);
void profile_free(struct profile *profile);

/* Takes one more fact, as if the file ended with it. False if it is not valid. */
bool profile_add(struct profile *profile, enum tb7_table_kind kind, const void *row);

/* A copy that lasts as long as the profile. */
const char *profile_keep(struct profile *profile, const char *text);

/* Demangled, and unlike that of any other function of its object; or "[unknown]". */
const char *profile_function_name(struct profile *profile, uint32_t function);

static inline const char *profile_function_module(const struct profile *profile, uint32_t function)
{
	if (function >= profile->cut_function)
		return "";
	return profile->objects.items[profile->functions.items[function].object].name;
}

static inline bool profile_is_label(const struct profile *profile, uint32_t function)
{
	return function >= profile->cut_function;
}

/* The row of symbols that holds @offset, or NULL. */
const struct tb7_symbol *profile_symbol_at(const struct profile *profile, uint32_t module,
					   uint64_t offset);

static inline const char *profile_host(const struct profile *profile,
				       const struct tb7_process *process)
{
	return process->host[0] ? process->host : profile->run.host;
}

/* Whether its processes ran on more than the run's own host. */
bool profile_has_hosts(const struct profile *profile);

/* That of the main event. */
static inline const char *profile_event_name(const struct profile *profile)
{
	return profile->events.count ? profile->events.items[profile->main_event].name : "";
}

/* Where @location was in the memory of the row @process. */
uint64_t profile_address(const struct profile *profile, uint32_t process, uint32_t location);

/* The type of core that @cpu is; "" unless the machine is hybrid. */
static inline const char *profile_core(const struct profile *profile, size_t cpu)
{
	return (cpu < profile->cpus.count ? profile->cpus.items[cpu].core : NULL) ?: "";
}

/* Seconds from the start of the collection to @time, in nanoseconds. */
double profile_seconds(const struct profile *profile, uint64_t time);

/* It has its end, and nothing torn after that. */
bool profile_is_complete(const struct profile *profile);

/* Every number in @samples is in range. They are in no order within a call. */
typedef void profile_samples_fn(void *context, const struct tb7_sample *samples, size_t count);

int profile_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			struct error *err);

static inline bool module_in_kernel(const struct tb7_module *module)
{
	return module->kind == TB7_MODULE_KERNEL || module->kind == TB7_MODULE_KERNEL_CODE;
}

#endif
