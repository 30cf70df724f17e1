/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the processes that have a runtime which sep can read, for the whole of a collection: it
 * outlasts each recorder and its machine.
 */
#ifndef SEP_RUNTIME_SCRIPTS_H
#define SEP_RUNTIME_SCRIPTS_H

#include "runtime/runtime.h"
#include "runtime/script_process.h"

struct scripts;

/* @shared is the walker's table. Without one, @reason is a phrase that says why. */
struct scripts *scripts_new(const struct runtime_ops *const *runtimes,
			    struct sep_script_table *shared, const char *reason);
void scripts_free(struct scripts *scripts);

/* Each whole record of a task or of a mapping of code, after @machine has had it. */
void scripts_note(struct scripts *scripts, struct machine *machine,
		  const struct sep_record *record);
/* Records of the process @pid were lost, and its mappings are about to be told again. */
void scripts_renew(struct scripts *scripts, uint32_t pid);
/* Comes after each drain, with @afresh twice a second, and no later than scripts_due(). */
void scripts_poll(struct scripts *scripts, bool afresh);
uint64_t scripts_due(const struct scripts *scripts);

/* Makes notices of the sampled processes that cannot be read. */
void scripts_find_unread(struct scripts *scripts, const struct machine *machine);
/* NULL after the last. */
const char *scripts_notice(const struct scripts *scripts, size_t index);

/* What the walker knows of the process @pid, or NULL. */
const struct sep_script_program *scripts_program(const struct scripts *scripts, uint32_t pid);
/* For each sample that has a @part. NULL if its frames are not to be trusted. */
struct script_process *scripts_sampled(struct scripts *scripts, uint32_t pid,
				       const struct sep_scripts *part);

#endif
