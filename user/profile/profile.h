/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model that every output reads: a file's metadata, checked and in memory. Its samples stay in
 * the file, and profile_each_sample() goes through them.
 *
 * The arrays that rows refer to are indexed by row number. Item 0 is blank, and stands for "none"
 * or "unknown".
 */
#ifndef SEP_PROFILE_PROFILE_H
#define SEP_PROFILE_PROFILE_H

#include <obstack.h>

#include "tb7/reader.h"

struct profile_cpu {
	bool sampled;
	const char *core;	/* its type on a hybrid machine; else NULL or "" */
	struct tb7_totals totals;
	struct tb7_count *counts;	/* by event, or NULL */
};

struct profile_thread {
	uint32_t process, tid;
	uint32_t first;		/* its first row: a thread gets a new one when renamed */
	uint32_t flags;
	const char *name, *cgroup;
	const char *last_name;	/* set only in the row @first */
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
	const char *origin;	/* "PATH:LINE" where that function is defined */
	uint32_t number;
	uint32_t function;	/* the index of @symbol's function, with -inline */
};

struct profile_branch {
	uint32_t older, from, to;
	uint16_t flags, cycles;
};

struct profile_frame {
	uint32_t caller, location;
	bool exact, interpreted;
};

/* A program, library, script or kernel module, however many module rows it has. */
struct profile_object {
	const char *name, *path, *build_id;
	bool is_script;
};

/* All the code of one function in one object, or all of the object's unsymbolized code. */
struct profile_function {
	const char *symbol;	/* NULL for unsymbolized code */
	const char *name;	/* see profile_function_name() */
	uint32_t object;
	bool nameless;		/* unsymbolized, or named only by its offset */
	bool is_script;		/* so its symbol is plain text, and never mangled */

	/* What tells it from other functions of its name: see disambiguate.c. */
	const char *origin;	/* from its row of symbols, or of lines if it has a @host */
	const char *file;	/* of one of its lines, or "" */
	const char *host;	/* if it is only ever inlined, a symbol that has it; else NULL */
	bool is_ambiguous;	/* its module has others of its name, sampled or not */
	bool is_copy;		/* defined in a header, so each unit has a copy */
	uint8_t detail;		/* the enum label_detail of @name */

	/* The identical functions that the compiler or linker folded into it. */
	uint32_t nr_others;
	const char *others;
};

struct profile {
	struct tb7_reader *reader;
	struct obstack texts;
	uint32_t nr_rows[TB7_NR_TABLES];	/* by table, not counting row 0 */

	struct tb7_run run;

	ARRAY(const char *) arguments;
	ARRAY(struct profile_cpu) cpus;		/* by CPU number */
	ARRAY(struct tb7_event) events;		/* from 0 */
	ARRAY(struct tb7_marker) markers;	/* except flushes */
	ARRAY(struct tb7_notice) notices;
	struct tb7_end end;			/* without an end, the last flush's time */
	bool has_run, has_end, has_program;
	int program_status;

	ARRAY(struct tb7_module) modules;
	ARRAY(struct tb7_process) processes;
	ARRAY(struct profile_thread) threads;
	ARRAY(struct profile_location) locations;
	ARRAY(struct profile_frame) frames;
	ARRAY(struct tb7_mapping) mappings;	/* by process, then module */
	ARRAY(struct tb7_symbol) symbols;
	ARRAY(struct tb7_symbolization) symbolizations;
	ARRAY(const char *) source_texts;
	ARRAY(struct profile_line) lines;
	ARRAY(struct profile_branch) branches;
	ARRAY(struct tb7_region) regions;
	ARRAY(struct tb7_lifetime) lifetimes;
	ARRAY(struct tb7_code) code;		/* from 0, so row 1 is item 0 */
	ARRAY(struct tb7_placement) placements;
	ARRAY(struct tb7_task) tasks;
	ARRAY(uint16_t) task_depths;
	ARRAY(struct tb7_task_time) task_times;
	ARRAY(struct tb7_count) readings;	/* the rows of counts that have a time */

	ARRAY(struct profile_object) objects;
	ARRAY(struct profile_function) functions;
	/* The last two functions are labels for the part of a stack that is missing. */
	uint32_t cut_function, withheld_function;
	bool kernel_unnamed;			/* the kernel was sampled, but has no symbols */
	bool inlined;				/* inlined functions are among @functions */

	/* What percentages are of: the filter's event, or else the first that is not timed. */
	uint32_t main_event;
	bool event_chosen;
	bool ignores_periods;			/* samples of a weighted event count as 1 each */
	struct filter *filter;			/* or NULL */
	struct script_view *script_view;	/* or NULL */
	uint32_t group_fields;			/* for HISTOGRAM_GROUP: see fields.h */
	uint64_t progress_due;			/* see profile_enable_progress() */
	uint64_t nr_scanned;			/* samples in the last scan, before the filter */
};

/* Reads the metadata as it is. @fd and @path, which is for messages, must outlive the profile. */
struct profile *profile_load(int fd, const char *path, struct error *err);
/* Loads only what symbolization needs: no table that grows with the samples or the tasks. */
struct profile *profile_load_for_symbolizing(int fd, const char *path, struct error *err);

/* profile_load(), then symbolizes what an unfinished file lacks, and finds the functions. */
struct profile *profile_open(int fd, const char *path, struct error *err);
/* @search_dirs ends in NULL, or is NULL. With @inlined, inlined functions are found too. */
struct profile *profile_open_with(int fd, const char *path, const char *const *search_dirs,
				  bool inlined, struct error *err);
/* After profile_load(): as profile_open_with(), but it stops short of finding the functions. */
void profile_complete_symbols(struct profile *profile, const char *const *search_dirs);
/* One without a file, for profile_add() to fill. */
struct profile *profile_new(void);
/* Gives each location its function, as profile_open() does. Call it again after adding rows. */
void profile_group(struct profile *profile);
void profile_free(struct profile *profile);

/* Adds a row of metadata, as if the file ended with it. False if it is not valid. */
bool profile_add(struct profile *profile, enum tb7_table_kind kind, const void *row);

/* A copy that lasts as long as the profile. */
const char *profile_keep(struct profile *profile, const char *text);
/* The same, and frees @text. */
const char *profile_adopt(struct profile *profile, char *text);

/* Demangled, and different from that of any other function of its object; or "[unknown]". */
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

/* Whether it is a script's function or a runtime's stub: neither has an address. */
static inline bool profile_is_script(const struct profile *profile, uint32_t function)
{
	return function < profile->functions.count && profile->functions.items[function].is_script;
}

static inline int compare_symbols(const struct tb7_symbol *a, const struct tb7_symbol *b)
{
	return compare_u64(a->module, b->module) ?: compare_u64(a->start, b->start);
}

static inline int compare_markers(const void *a, const void *b)
{
	return compare_u64(((const struct tb7_marker *)a)->time,
			   ((const struct tb7_marker *)b)->time);
}

/* The row of symbols that holds @offset, or NULL. */
const struct tb7_symbol *profile_symbol_at(const struct profile *profile, uint32_t module,
					   uint64_t offset);

static inline const char *profile_host(const struct profile *profile,
				       const struct tb7_process *process)
{
	return process->host[0] ? process->host : profile->run.host;
}

static inline const struct tb7_process *profile_process_of(const struct profile *profile,
							   size_t thread)
{
	return &profile->processes.items[profile->threads.items[thread].process];
}

/* Whether any of its processes ran on another host than the run's own, as in a merge. */
bool profile_has_hosts(const struct profile *profile);
/* Those that its processes ran on; at least 1. */
size_t profile_count_hosts(const struct profile *profile);

/* The name of the main event. */
static inline const char *profile_event_name(const struct profile *profile)
{
	return profile->events.count ? profile->events.items[profile->main_event].name : "";
}

/* The virtual address of @location in @process, which is a row number. */
uint64_t profile_address(const struct profile *profile, uint32_t process, uint32_t location);

static inline bool profile_is_imported(const struct profile *profile)
{
	return !strcmp(profile->run.engine, TB7_ENGINE_PERF);
}

/* perf records a sample's CPU only on request. */
static inline bool profile_knows_cpu(const struct profile *profile, uint64_t cpu)
{
	return cpu != TB7_UNKNOWN_CPU || cpu < profile->cpus.count;
}

/* The type of core that @cpu is; "" unless the machine is hybrid. */
static inline const char *profile_core(const struct profile *profile, size_t cpu)
{
	return (cpu < profile->cpus.count ? profile->cpus.items[cpu].core : NULL) ?: "";
}

/* Seconds from the start of the collection to @time, in nanoseconds. */
double profile_seconds(const struct profile *profile, uint64_t time);

bool profile_has_notice(const struct profile *profile, const char *code);

/* Whether the file has its end, and no torn chunk after that. */
bool profile_is_complete(const struct profile *profile);

/* profile_each_sample() will show a progress line, once half a second has passed from now. */
void profile_enable_progress(struct profile *profile);

/* Every row number in @samples has been checked. They are in no particular order. */
typedef void profile_samples_fn(void *context, const struct tb7_sample *samples, size_t count);

int profile_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			struct error *err);
/* The same samples, with the locations and frames that they have in the file. */
int recorded_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			 struct error *err);

/*
 * profile_each_sample() in order of time, without the idle samples. It reads them twice, and holds
 * only those of chunks that overlap. If those are many, as in a merge, it sorts them in a file.
 */
int ordered_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			struct error *err);

static inline bool module_in_kernel(const struct tb7_module *module)
{
	return module->kind == TB7_MODULE_KERNEL || module->kind == TB7_MODULE_KERNEL_CODE;
}

/* Whether its functions are a script's, and not a runtime's stubs. */
static inline bool module_is_script(const struct tb7_module *module)
{
	return module->kind == TB7_MODULE_SCRIPT && !(module->flags & TB7_MODULE_RUNTIME);
}

static inline bool location_in_kernel(const struct profile *profile, uint32_t location)
{
	return module_in_kernel(&profile->modules.items[profile->locations.items[location].module]);
}

#endif
