/* SPDX-License-Identifier: GPL-2.0 */
/* What sep knows of one libjvm, and the walker's own tests, run on a process's memory. */
#ifndef SEP_RUNTIME_HOTSPOT_X86_JVM_H
#define SEP_RUNTIME_HOTSPOT_X86_JVM_H

#include "runtime/hotspot/vmstructs.h"
#include "runtime/peek.h"
#include "walk/x86_hotspot_code.h"

/* Of an nmethod's part: the sum of these fields, each if it exists, and perhaps of its address. */
struct jvm_place {
	bool is_inside;
	struct vm_field base, offset;
};

struct jvm {
	struct sep_hotspot_layout layout;
	uint8_t excluded_bytes;		/* values that a compressed number's bytes do not take */
	bool has_all_records;		/* -XX:+DebugNonSafepoints */
	struct vm_field body_words, body_flags, pool_length;
	struct vm_field source_index;
	bool pool_has_source;		/* or else the class has @source_index */
	struct jvm_place code_end, metadata, scopes, scopes_end, records, records_end;
	struct {
		uint16_t size, pc, scope;
	} record;			/* a PcDesc */

	/* For continuations. The first two are addresses, and 0 in a JVM that has none. */
	uint64_t first_class, last_class;	/* in its array of well-known classes */
	struct vm_field class_size, class_pool, class_fields, class_methods, method_code;
	struct vm_field array_length, array_bytes, array_words;
};

/* As script_ops.open(), but it fills @jvm. */
bool jvm_open(struct jvm *jvm, const struct vm_tables *tables, struct process_memory *memory,
	      char **reason);

#endif
