/* SPDX-License-Identifier: GPL-2.0 */
/* The sandboxed side of record/unwind_cache: parses mapped files, and answers with plain rules. */
#ifndef SEP_RECORD_UNWIND_CHILD_H
#define SEP_RECORD_UNWIND_CHILD_H

#include "base/array.h"
#include "symbols/mapped_path.h"
#include "unwind/rule.h"

struct child_module;

struct unwind_child {
	struct {
		uint64_t offset;
		struct binary_stamp stamp;	/* that the file must have, unless its size is 0 */
		uint32_t module;
		uint32_t question;		/* or NR_QUESTIONS, for the block at @offset */
		uint64_t infers;		/* that block's rules for code without tables */
	} request;
	union {
		struct unwind_rule rule;
		struct rule_block block;	/* as far as it is in use */
	} reply;

	ARRAY(struct child_module) modules;	/* by row */
	size_t table_size;
};

/* As the serve() of a struct sandbox_server. @fd is the module's file, or -1. */
size_t unwind_child_serve(void *child, int fd);
void unwind_child_free(struct unwind_child *child);

#endif
