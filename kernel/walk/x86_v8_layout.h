/* SPDX-License-Identifier: GPL-2.0 */
/* What the collector tells V8's walker, and what that walker's frames mean. */
#ifndef SEP_WALK_X86_V8_LAYOUT_H
#define SEP_WALK_X86_V8_LAYOUT_H

#include "script_table.h"

#define SEP_V8_RANGES		16
#define SEP_V8_NO_POSITION	0xffffffffU

struct sep_v8_range {
	__u64 start, size;
};

/* The offsets of fields are from an object's start, which is one less than a pointer to it. */
struct sep_v8_layout {
	struct sep_v8_range builtins;			/* within @text */
	struct sep_v8_range text;			/* of the file that has V8 */
	struct sep_v8_range natives[SEP_V8_RANGES];	/* of other files; the rest is generated */

	/* The thread's isolate: in this module's TLS block, or with 0 from the thread pointer. */
	__u64 tls_module, tls_offset;

	struct {
		__u32 self, thread_id, first_builtin, exit_fp, fast_call_fp, fast_call_ip;
		__u32 scripts;		/* a root, which a later release may have moved */
	} isolate;
	struct {
		__u16 shared, script, debug_info, bytecode, code, instructions, weak_list;
	} type;
	struct {
		__u16 entry, wasm, interpreted;	/* those from @wasm to @interpreted are its own */
	} frame_type;
	struct {
		__u16 header;		/* the size of what comes before the instructions */
		__u16 owner;		/* the Code, in that header; 0 if the header is the Code */
		__u16 start, size, flags, data;
		__u16 baseline;		/* a kind; the later ones are optimized */
	} code;
	struct {
		__u16 id, shared;
		__u16 wrapped;		/* the SharedFunctionInfo in its wrapper, or 0 */
	} deopt;
	struct {
		__u16 script, literal_id;
	} shared;
	__u16 function_shared, bytecode_header;
};

/* These are the same in each version. */
#define SEP_V8_MAP_TYPE		12
#define SEP_V8_LENGTH		8	/* of an array */
#define SEP_V8_LIST_LENGTH	16	/* of a WeakArrayList */
#define SEP_V8_LIST_ELEMENTS	24
#define SEP_V8_SHARED_DATA	8
#define SEP_V8_DEBUG_SCRIPT	24
#define SEP_V8_SCRIPT_TYPE	48
#define SEP_V8_SCRIPT_ID	64
#define SEP_V8_SCRIPT_WASM	3
#define SEP_V8_CODE_KIND_MASK	15
#define SEP_V8_CODE_REGEXP	3

/*
 * A frame's @kind. The collector finds a function by its ids, since its address may change:
 * @extra is the isolate, @object is from sep_v8_function(), and @check is from sep_v8_check().
 */
enum sep_v8_kind {
	SEP_V8_BUILTIN,
	SEP_V8_STUB,
	SEP_V8_REGEXP,
	SEP_V8_WASM,
	SEP_V8_INTERPRETED,	/* @position is in the bytecode */
	SEP_V8_BASELINE,	/* @position is in the instructions */
	SEP_V8_OPTIMIZED,	/* likewise, and @object is their address */
};

#define SEP_V8_KIND_MASK	7
#define SEP_V8_IN_COPY		(1U << 3)	/* the IP is in a copy of the builtins */
#define SEP_V8_ON_HEAP		(1U << 4)	/* it is in generated code */

/* An isolate never uses a script's id again, and that id is not 0. */
static __always_inline __u64 sep_v8_function(__u32 script_id, __u32 literal_id)
{
	return (__u64)script_id << 32 | literal_id;
}

/*
 * A process never uses one of V8's thread ids again, so that tells its isolates apart. @variant is
 * the kind, or for optimized code its id.
 */
static __always_inline __u64 sep_v8_check(__u32 thread_id, __u64 function, __u32 variant)
{
	return SEP_SCRIPT_MIX(SEP_SCRIPT_MIX(0ULL, (__u64)thread_id << 32 | variant), function);
}

static __always_inline bool sep_v8_is_pointer(__u64 word)
{
	return (word & 0xffff800000000007ULL) == 1;
}

#endif
