/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the struct sep_script_table that a source's walker reads while it samples. */
#ifndef SEP_RUNTIME_SCRIPT_TABLE_H
#define SEP_RUNTIME_SCRIPT_TABLE_H

#include "base/util.h"
#include "base/wakeups.h"
#include "uapi/sepdrv.h"

/* It begins as zeroes but for @shared, which is zeroed too. */
struct script_table {
	struct sep_script_table *shared;
	void *owners[SEP_SCRIPT_PROGRAMS];
	unsigned int next_slot;
	unsigned int nr_known;
	struct wakeups wakeups;
};

/* The owner of @key, or NULL. */
void *script_table_find(const struct script_table *table, uint64_t key);
/* Adds @key for @owner, or changes its program. False if there is no room. */
bool script_table_set(struct script_table *table, uint64_t key, void *owner,
		      const struct sep_script_program *program);
void script_table_remove(struct script_table *table, uint64_t key);

/* Each mapping of this file is to wake the collector. */
void script_table_watch(struct script_table *table, uint64_t inode);
/* The frames of @part are not to wake the collector again. */
void script_table_mark(struct script_table *table, const struct sep_scripts *part);
/* As wakeups_arm(), for the next frame that is new. */
void script_table_arm(struct script_table *table, bool afresh);

#endif
