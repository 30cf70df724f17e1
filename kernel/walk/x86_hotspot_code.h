/* SPDX-License-Identifier: GPL-2.0 */
/* Finds HotSpot's blobs of code, and identifies its methods. The collector uses this too. */
#ifndef SEP_WALK_X86_HOTSPOT_CODE_H
#define SEP_WALK_X86_HOTSPOT_CODE_H

#include "script.h"

#define SEP_HOTSPOT_HEAPS	3
/* Each goes back at most 254 segments, of 64 or 128 bytes. */
#define SEP_HOTSPOT_HOPS	40

/* A frame's @kind. */
enum sep_hotspot_kind {
	SEP_HOTSPOT_INTERPRETER,	/* between two methods */
	SEP_HOTSPOT_CALL_STUB,
	SEP_HOTSPOT_STUB,		/* @object is a CodeBlob */
	SEP_HOTSPOT_BYTECODE,		/* a Method; @position is a bytecode index */
	SEP_HOTSPOT_COMPILED,		/* an nmethod; @position, from there, is what runs next */
	SEP_HOTSPOT_CALLING,		/* likewise, but it is a return address */
};

/* How an object's field holds a reference. */
enum sep_hotspot_references {
	SEP_HOTSPOT_PLAIN,
	SEP_HOTSPOT_COMPRESSED,
	SEP_HOTSPOT_COLORED,		/* by the generational ZGC */
};

/* The first six are addresses of libjvm's globals. The rest are offsets, unless they say. */
struct sep_hotspot_layout {
	__u64 heaps, interpreter, call_stub_return, reference_base, reference_shift;
	__u64 java_heap;		/* 0 unless its count of collections can be relied on */
	__u64 enter_code;		/* where enterSpecial() has its nmethod; or 0 */
	__u64 symbol_mask;		/* a Symbol's first word, less its reference count */
	__u32 pointer_mask;		/* all ones if a blob has pointers to its parts */
	__u8 has_one_heap;		/* @heaps points to a CodeHeap, and not to an array */
	__u8 has_entry_offset;		/* @nmethod.entry is 16 bits, and counts from the code */
	__u8 references;		/* an enum sep_hotspot_references */
	__u8 has_bottom;		/* or else @chunk.bottom is the size of what lies beyond */
	__u16 tls_thread;		/* from the thread pointer to the current Thread; or 0 */
	__u16 frame_bcp;		/* below an interpreted frame's BP */
	__u16 wrapper_anchor, collections;
	struct { __u16 length, data; } array;
	struct { __u16 low, high, segmap, shift; } heap;
	struct { __u16 used, size; } block;
	struct { __u16 buffer, limit; } queue;
	struct { __u16 name, size, header_size, frame_size, frame_complete, code; } blob;
	struct { __u16 size, method, id, entry, deopt, deopt_mh, original_pc; } nmethod;
	struct { __u16 body; } method;
	struct { __u16 size, pool, code_size, name; } body;	/* a ConstMethod */
	struct { __u16 size, holder; } pool;
	struct { __u16 name; } klass;
	struct { __u16 length, text; } symbol;
	struct { __u16 anchor, state; } thread;
	struct { __u16 sp, ip, bp; } anchor;
	struct { __u16 tail; } continuation;
	struct { __u16 parent, size, sp, bottom, stack; } chunk;
};

/* Where the code is now. */
struct sep_hotspot_code {
	struct sep_hotspot_heap {
		__u64 start, size, segmap;
	} heaps[SEP_HOTSPOT_HEAPS];
	__u64 interpreter, call_stub_return;
	__u32 interpreter_size, shift;
};

/* @code is zeroes. */
SEP_SCRIPT_PART int sep_hotspot_find_code(struct sep_hotspot_code *code, struct sep_script_env *env,
					  const struct sep_hotspot_layout *layout)
{
	__u64 list, queue;
	__u32 count = 1, i;

	if (sep_is_null(code) || sep_is_null(env) || sep_is_null(layout))
		return false;
	list = layout->heaps;
	if (!layout->has_one_heap) {
		list = sep_peek64(env, list);
		count = sep_peek32(env, list + layout->array.length);
		list = sep_peek64(env, list + layout->array.data);
	}
	for (i = 0; i < SEP_HOTSPOT_HEAPS && i < count; i++) {
		__u64 heap = sep_peek64(env, list + i * sizeof(__u64));
		__u64 start = sep_peek64(env, heap + layout->heap.low);

		code->heaps[i].start = start;
		code->heaps[i].size = sep_peek64(env, heap + layout->heap.high) - start;
		code->heaps[i].segmap = sep_peek64(env, heap + layout->heap.segmap);
		code->shift = sep_peek32(env, heap + layout->heap.shift);
	}
	queue = sep_peek64(env, layout->interpreter);
	code->interpreter = sep_peek64(env, queue + layout->queue.buffer);
	code->interpreter_size = sep_peek32(env, queue + layout->queue.limit);
	code->call_stub_return = sep_peek64(env, layout->call_stub_return);
	return true;
}

static __always_inline bool sep_hotspot_holds(const struct sep_hotspot_code *code, __u64 address)
{
	return address - code->heaps[0].start < code->heaps[0].size ||
	       address - code->heaps[1].start < code->heaps[1].size ||
	       address - code->heaps[2].start < code->heaps[2].size;
}

/* The same, for less of the verifier's time and more of the walk's. */
SEP_SCRIPT_PART int sep_hotspot_in_code(const struct sep_hotspot_code *code, __u64 address)
{
	return !sep_is_null(code) && sep_hotspot_holds(code, address);
}

static __always_inline bool sep_hotspot_in_interpreter(const struct sep_hotspot_code *code,
						       __u64 address)
{
	return address - code->interpreter < code->interpreter_size;
}

/* A byte of the segment map says how far to go back towards the start of its block. */
SEP_SCRIPT_PART __u64 sep_hotspot_block(struct sep_script_env *env, __u64 entry)
{
	__u32 i;

	if (sep_is_null(env))
		return 0;
	for (i = 0; i < SEP_HOTSPOT_HOPS; i++) {
		__u8 hop = sep_peek8(env, entry);

		if (!hop)
			return entry;
		entry -= hop;
	}
	return 0;
}

/* The live blob that holds @address, or 0. */
static __always_inline __u64 sep_hotspot_blob(const struct sep_hotspot_code *code,
					      struct sep_script_env *env,
					      const struct sep_hotspot_layout *layout,
					      __u64 address)
{
	const struct sep_hotspot_heap *heap = code->heaps;
	__u64 segment, block, blob;

	if (address - heap->start >= heap->size)
		heap++;
	if (address - heap->start >= heap->size)
		heap++;
	if (address - heap->start >= heap->size)
		return 0;
	segment = (address - heap->start) >> code->shift % 64;
	block = sep_hotspot_block(env, heap->segmap + segment);
	if (block < heap->segmap)
		return 0;
	block = heap->start + ((block - heap->segmap) << code->shift % 64);
	blob = block + layout->block.size;
	if (!sep_peek8(env, block + layout->block.used) ||
	    address - blob >= sep_peek32(env, blob + layout->blob.size))
		return 0;
	return blob;
}

/* Its name would tell too, but may be in a page that nothing has touched. */
static __always_inline bool sep_hotspot_is_nmethod(struct sep_script_env *env,
						   const struct sep_hotspot_layout *layout,
						   __u64 blob)
{
	return sep_peek16(env, blob + layout->blob.header_size) == layout->nmethod.size;
}

/* The offset in @blob of the part that its field at @field gives. */
static __always_inline __u32 sep_hotspot_part(struct sep_script_env *env,
					      const struct sep_hotspot_layout *layout, __u64 blob,
					      __u16 field)
{
	return sep_peek32(env, blob + field) - ((__u32)blob & layout->pointer_mask);
}

/* No two compilations have the same id. */
static __always_inline __u64 sep_hotspot_nmethod_check(struct sep_script_env *env,
						       const struct sep_hotspot_layout *layout,
						       __u64 blob)
{
	return sep_peek32(env, blob + layout->nmethod.id);
}

static __always_inline __u64 sep_hotspot_stub_check(struct sep_script_env *env,
						    const struct sep_hotspot_layout *layout,
						    __u64 blob)
{
	return sep_peek64(env, blob + layout->blob.name);
}

/* Of its address, its length, the random number that it was made with, and the end of its text. */
static __always_inline __u64 sep_hotspot_symbol_hash(struct sep_script_env *env,
						     const struct sep_hotspot_layout *layout,
						     __u64 hash, __u64 symbol)
{
	__u64 head = sep_peek64(env, symbol) & layout->symbol_mask;
	__u64 length = (__u16)(head >> layout->symbol.length % 8 * 8);
	__u64 last = symbol + layout->symbol.text + length - 1, end = 0;

	if (!length)
		return 0;
	/* The word that has its last byte, without what follows that. */
	if (last - symbol >= 8)
		end = sep_peek64(env, last) << (56 - last % 8 * 8);
	return sep_script_hash(sep_script_hash(sep_script_hash(hash, symbol), head), end);
}

/* 16 bits each: the size of a method's code, and the indexes of its name and its signature. */
static __always_inline __u64 sep_hotspot_sizes(struct sep_script_env *env,
					       const struct sep_hotspot_layout *layout, __u64 body)
{
	return sep_peek64(env, body + layout->body.code_size) >> layout->body.code_size % 8 * 8 &
	       0xffffffffffff;
}

/*
 * 0 if @method is no Method. When a class is unloaded, the next one can get every one of its
 * addresses, so this rests on what the names of the class and the method hold.
 */
SEP_SCRIPT_PART __u64 sep_hotspot_method_check(struct sep_script_env *env,
					       const struct sep_hotspot_layout *layout,
					       __u64 method)
{
	__u64 body, pool, name, hash;

	if (sep_is_null(env) || sep_is_null(layout))
		return 0;
	body = sep_peek64(env, method + layout->method.body);
	pool = sep_peek64(env, body + layout->body.pool);
	hash = sep_hotspot_sizes(env, layout, body);
	name = pool + layout->pool.size + (__u16)(hash >> 16) * sizeof(__u64);
	hash = sep_hotspot_symbol_hash(env, layout, hash, sep_peek64(env, name));
	if (!hash)
		return 0;
	name = sep_peek64(env, pool + layout->pool.holder) + layout->klass.name;
	return sep_hotspot_symbol_hash(env, layout, hash, sep_peek64(env, name));
}

#endif
