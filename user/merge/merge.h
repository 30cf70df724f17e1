/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Several result files as one. A merge reads each file twice, and has one open at a time. What they
 * have in common, such as symbols and stacks, it writes once.
 */
#ifndef SEP_MERGE_MERGE_H
#define SEP_MERGE_MERGE_H

#include "profile/profile.h"

struct merge;

struct merge_files {
	size_t count;
	const char *const *names;	/* for messages; or NULL */
	/* From profile_load(), and with @with_symbols after profile_complete_symbols(). */
	struct profile *(*open)(void *context, size_t index, bool with_symbols, struct error *err);
	void (*close)(void *context, struct profile *profile);
	void *context;
};

/* Reads and checks every file. @files must outlive the merge. */
struct merge *merge_new(const struct merge_files *files, struct error *err);
void merge_free(struct merge *merge);

/* Leaves out each file whose samples are all in another. It fails if two overlap in part. */
int merge_leave_out_repeats(struct merge *merge, struct error *err);
/* Whether only one file is left. *@index is that of the first. */
bool merge_has_one(const struct merge *merge, size_t *index);

/* One complete file with all their metadata and samples. Returns a new descriptor, or -1. */
int merge_write(struct merge *merge, struct error *err);

/* Whether two files hold any of the same samples: 1, 0 or -1. */
int merge_share_samples(struct profile *first, struct profile *second, struct error *err);

/* How two consecutive segments of one collection are joined. */
struct merge_boundary {
	/*
	 * Whether the task last sampled at @before is the same as the task with its ids that is
	 * first sampled at @after, in the later segment. @tid is 0 for a process.
	 */
	bool (*is_same)(const void *context, uint32_t pid, uint32_t tid, uint64_t before,
			uint64_t after);
	const void *context;
	/* Anything older than this is left out. It is 0 only if they hold the whole collection. */
	uint64_t from;
};

/*
 * Writes to @out the merge of one or two segments, from profile_load(). Without a @boundary they
 * are any results, from profile_open().
 */
int merge_segments(struct profile *const *profiles, size_t count,
		   const struct merge_boundary *boundary, int out, struct error *err);

#endif
