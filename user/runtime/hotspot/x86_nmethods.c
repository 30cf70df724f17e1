// SPDX-License-Identifier: GPL-2.0
/*
 * An nmethod has a record, a PcDesc, after each call and at each safepoint. A record points to a
 * scope: a method, an index in its bytecode, and the scope that it is inlined into. Other code has
 * records only with -XX:+DebugNonSafepoints. Without those, the next record is often of a method
 * that is merely inlined nearby, so code is given what the records on both sides have in common.
 */
#include "runtime/hotspot/x86_nmethods.h"

#include <sys/param.h>

#define MAX_PART	(4U << 20)
#define MAX_DEPTH	1024
#define NO_SCOPE	UINT32_MAX
/* The instructions from the removal of a frame to its ret are no longer than this. */
#define MAX_EPILOGUE	32
#define MIN_LOOP	6	/* bytes */
/* A counted loop can have its poll this far after it, in an outer loop that C2 has added. */
#define NEAR_LOOP	48

#define REX_B		0x41
#define TEST		0x85	/* of %eax with memory, if the next byte is below 8 */
#define JMP		0xe9
#define SHORT_JMP	0xeb
#define RET		0xc3

struct scope {
	const struct java_method *method;	/* or NULL */
	int32_t index;
	uint32_t caller;			/* or NO_SCOPE */
};

struct record {
	uint32_t end;		/* it is for the code before this offset in the nmethod */
	uint32_t scope;		/* or NO_SCOPE, for the outermost method at no known line */
	bool is_poll;		/* a safepoint's poll begins at @end */
	bool is_added;		/* by sep; it comes after the JVM's own at @end */
};

struct nmethod {
	const struct java_method *method;
	uint32_t prologue_end;

	ARRAY(struct record) records;
	ARRAY(struct scope) scopes;
};

/* Addresses. */
struct parts {
	uint64_t method, code, code_end, metadata, scopes, scopes_end, records, records_end;
};

struct copying {
	struct java_reader *reader;
	struct nmethod *nmethod;
	struct parts parts;
	struct bytes code, scopes;
	struct idmap offsets;				/* numbers the scopes */
	struct idmap indexes;				/* numbers @methods */

	ARRAY(const struct java_method *) methods;
};

static uint64_t place_of(struct process_memory *memory, uint64_t blob, struct jvm_place place)
{
	return (place.is_inside ? blob : 0) + vm_field_read(memory, blob, place.base) +
	       vm_field_read(memory, blob, place.offset);
}

/*
 * False unless the frame's nmethod is still there. The JVM frees it, or clears its method, before
 * it frees any class that the nmethod refers to.
 */
static bool find_parts(struct java_reader *reader, const struct sep_script_frame *frame,
		       struct parts *parts)
{
	const struct sep_hotspot_layout *layout = &reader->jvm->layout;
	struct process_memory *memory = reader->env.memory;
	struct sep_script_env *env = &reader->env;
	const struct jvm *jvm = reader->jvm;
	struct sep_hotspot_code code = {};
	uint64_t blob = frame->object;

	sep_hotspot_find_code(&code, env, layout);
	if (!blob || sep_hotspot_blob(&code, env, layout, blob) != blob ||
	    !sep_hotspot_is_nmethod(env, layout, blob) ||
	    sep_hotspot_nmethod_check(env, layout, blob) != frame->check)
		return false;
	*parts = (struct parts){
		.method = memory_word(memory, blob + layout->nmethod.method),
		.code = blob + sep_hotspot_part(env, layout, blob, layout->blob.code),
		.code_end = place_of(memory, blob, jvm->code_end),
		.metadata = place_of(memory, blob, jvm->metadata),
		.scopes = place_of(memory, blob, jvm->scopes),
		.scopes_end = place_of(memory, blob, jvm->scopes_end),
		.records = place_of(memory, blob, jvm->records),
		.records_end = place_of(memory, blob, jvm->records_end),
	};
	return true;
}

/* To be freed. @bytes is empty if the part cannot be had. */
static void *copy_part(struct java_reader *reader, uint64_t start, uint64_t end,
		       struct bytes *bytes)
{
	uint64_t size = end - start;
	uint8_t *copy = size <= MAX_PART ? memory_copy(reader->env.memory, start, size) : NULL;

	*bytes = (struct bytes){ copy, copy ? size : 0 };
	return copy;
}

static const struct java_method *method_at(struct java_reader *reader, uint64_t address)
{
	uint64_t check = sep_hotspot_method_check(&reader->env, &reader->jvm->layout, address);

	return java_method_get(reader, address, check);
}

/* @index is in the nmethod's table, from 1. */
static const struct java_method *scope_method(struct copying *copying, uint32_t index)
{
	uint32_t number = idmap_get(&copying->indexes, index, 0);
	struct java_reader *reader = copying->reader;
	uint64_t slot = copying->parts.metadata + (uint64_t)index * 8 - 8;

	if (number == copying->methods.count)
		*array_push(&copying->methods) =
			index ? method_at(reader, memory_word(reader->env.memory, slot)) : NULL;
	return copying->methods.items[number];
}

/* Adds the scope at @offset and its callers, as far as they are new, and returns its number. */
static uint32_t add_scope(struct copying *copying, uint32_t offset)
{
	const struct jvm *jvm = copying->reader->jvm;
	struct nmethod *nmethod = copying->nmethod;
	uint32_t first = idmap_get(&copying->offsets, offset, 0);

	for (uint32_t number = first; number == nmethod->scopes.count;) {
		struct bytes bytes = bytes_from(copying->scopes, offset);
		uint32_t caller = java_number(jvm, &bytes), method = java_number(jvm, &bytes);
		uint32_t index = java_number(jvm, &bytes) - 1;
		/* A caller is written first. */
		bool has_caller = bytes.at && caller && caller < offset;

		number = has_caller ? idmap_get(&copying->offsets, caller, 0) : NO_SCOPE;
		*array_push(&nmethod->scopes) = (struct scope){
			bytes.at ? scope_method(copying, method) : NULL, (int32_t)index, number };
		offset = caller;
	}
	return first;
}

static bool is_poll(struct bytes code, uint32_t offset)
{
	offset += bytes_peek(code, offset, 1) == REX_B;
	return (bytes_peek(code, offset, 2) & 0xf8ff) == TEST;
}

static void copy_records(struct copying *copying, uint32_t code)
{
	const struct jvm *jvm = copying->reader->jvm;
	const struct parts *parts = &copying->parts;
	struct bytes records, record;
	void *copy = copy_part(copying->reader, parts->records, parts->records_end, &records);
	void *scopes = copy_part(copying->reader, parts->scopes, parts->scopes_end,
				 &copying->scopes);

	while (scopes && jvm->record.size && (record = bytes_take(&records, jvm->record.size)).at) {
		uint32_t end = (uint32_t)bytes_peek(record, jvm->record.pc, 4);
		uint32_t offset = (uint32_t)bytes_peek(record, jvm->record.scope, 4);

		if (offset && offset < copying->scopes.left)
			*array_push(&copying->nmethod->records) = (struct record){
				code + end, add_scope(copying, offset),
				.is_poll = is_poll(copying->code, end) };
	}
	free(scopes);
	free(copy);
}

static int compare_records(const void *a, const void *b)
{
	const struct record *one = a, *other = b;

	return compare_u64(pair_of(one->end, one->is_added),
			   pair_of(other->end, other->is_added));
}

static void sort_records(struct nmethod *nmethod)
{
	array_sort(nmethod->records.items, nmethod->records.count, sizeof(struct record),
		   compare_records);
}

static void add_record(struct nmethod *nmethod, uint32_t end, uint32_t scope)
{
	*array_push(&nmethod->records) = (struct record){ end, scope, .is_added = true };
}

/*
 * What follows a return is another path, often a slow one of some inlined method. So the code that
 * leads to a return gets a record of its own: add $size, %rsp; pop %rbp; a poll; ret.
 */
static void add_returns(struct nmethod *nmethod, struct bytes code, uint32_t start,
			uint32_t frame_size)
{
	uint32_t size = frame_size - 16;
	uint8_t wide[] = { 0x48, 0x81, 0xc4, (uint8_t)size, (uint8_t)(size >> 8), 0, 0, 0x5d };
	uint8_t narrow[] = { 0x48, 0x83, 0xc4, (uint8_t)size, 0x5d };
	const uint8_t *removal = size < 128 ? narrow : wide, *first = code.at, *found;
	size_t length = size < 128 ? sizeof(narrow) : sizeof(wide);

	while (code.left && (found = memmem(code.at, code.left, removal, length))) {
		code = bytes_from(code, (size_t)(found - code.at) + length);
		found = code.left && *code.at != JMP ?
			memchr(code.at, RET, MIN(code.left, MAX_EPILOGUE)) : NULL;
		add_record(nmethod, start + (uint32_t)((found ?: code.at) - first) + 1, NO_SCOPE);
	}
}

/* How far back a jump that ends at @end goes. 0 if there seems to be none. */
static uint32_t loop_size(struct bytes code, uint32_t end, bool *is_counted)
{
	uint64_t wide = bytes_peek(code, end - 6ULL, 2), narrow = bytes_peek(code, end - 2ULL, 1);
	int32_t distance = 0;

	/* jl, jge, jle or jg */
	*is_counted = (wide & 0xfcff) == 0x8c0f || (narrow & 0xfc) == 0x7c;
	if ((wide & 0xf0ff) == 0x800f || wide >> 8 == JMP)
		distance = (int32_t)bytes_peek(code, end - 4ULL, 4);
	else if ((narrow & 0xf0) == 0x70 || narrow == SHORT_JMP)
		distance = (int32_t)sign_extend(bytes_peek(code, end - 1, 1), 8);
	return distance < -MIN_LOOP && -(uint32_t)distance <= end ? -(uint32_t)distance : 0;
}

/*
 * A loop whose only record is a poll belongs to that poll's scope, and gets it at both ends. C2
 * can also leave a counted loop without any, and put it between two parts of another method.
 */
static void add_loop(struct nmethod *nmethod, size_t count, uint32_t start, uint32_t end,
		     bool is_counted)
{
	const struct record *records = nmethod->records.items;
	size_t i = partition_point(j, count, records[j].end + records[j].is_poll <= start);
	struct record next = i < count ? records[i] : (struct record){};

	if (next.is_poll && next.end < end + (is_counted ? NEAR_LOOP : 0) &&
	    (i + 1 == count || records[i + 1].end > end)) {
		add_record(nmethod, start, next.scope);
		add_record(nmethod, end, next.scope);
	} else if (is_counted && next.end > end) {
		add_record(nmethod, end, NO_SCOPE);
	}
}

/* This does not decode the instructions, so a few of the loops are none. */
static void add_loops(struct nmethod *nmethod, struct bytes code, uint32_t start)
{
	size_t count = nmethod->records.count;

	for (uint32_t end = 1; end <= code.left; end++) {
		bool is_counted;
		uint32_t size = loop_size(code, end, &is_counted);

		if (size)
			add_loop(nmethod, count, start + end - size, start + end, is_counted);
	}
}

void nmethod_free(void *item)
{
	struct nmethod *nmethod = item;

	free(nmethod->records.items);
	free(nmethod->scopes.items);
	free(nmethod);
}

static struct nmethod *copy_nmethod(struct java_reader *reader, uint64_t blob,
				    const struct parts *parts)
{
	const struct sep_hotspot_layout *layout = &reader->jvm->layout;
	struct nmethod *nmethod = xcalloc(1, sizeof(*nmethod));
	struct copying copying = { reader, nmethod, .parts = *parts };
	uint32_t code = (uint32_t)(parts->code - blob);
	int16_t prologue = (int16_t)sep_peek16(&reader->env, blob + layout->blob.frame_complete);
	uint32_t frame_size = sep_peek32(&reader->env, blob + layout->blob.frame_size) * 8;
	void *copy = copy_part(reader, parts->code, parts->code_end, &copying.code);

	nmethod->prologue_end = code + (uint32_t)prologue;
	nmethod->method = method_at(reader, parts->method);
	copy_records(&copying, code);
	add_returns(nmethod, copying.code, code, frame_size);
	sort_records(nmethod);
	if (!reader->jvm->has_all_records)
		add_loops(nmethod, copying.code, code);
	sort_records(nmethod);
	idmap_free(&copying.offsets);
	idmap_free(&copying.indexes);
	free(copying.methods.items);
	free(copy);
	return nmethod;
}

static const struct nmethod *nmethod_get(struct java_reader *reader,
					 const struct sep_script_frame *frame)
{
	struct nmethod *nmethod = java_copies_find(&reader->nmethods, frame->object, frame->check);
	struct parts parts, after;

	if (nmethod || !find_parts(reader, frame, &parts))
		return nmethod;
	nmethod = copy_nmethod(reader, frame->object, &parts);
	memory_forget(reader->env.memory);
	if (!nmethod->method || !find_parts(reader, frame, &after) ||
	    memcmp(&parts, &after, sizeof(parts)) != 0) {
		nmethod_free(nmethod);
		return NULL;
	}
	java_copies_add(&reader->nmethods, frame->object, frame->check, nmethod);
	reader->size += 2 * sizeof(*nmethod) + nmethod->records.capacity * sizeof(struct record) +
			nmethod->scopes.capacity * sizeof(struct scope);
	return nmethod;
}

struct code_copy nmethod_copy_code(struct java_reader *reader, const struct sep_script_frame *frame)
{
	struct code_copy copy = {};
	struct parts parts;

	if (!find_parts(reader, frame, &parts) || parts.code_end - parts.code > FUNCTION_MAX_SIZE)
		return copy;
	copy = (struct code_copy){ parts.code, parts.code_end - parts.code, NULL };
	copy.bytes = memory_copy(reader->env.memory, copy.address, copy.size);
	memory_forget(reader->env.memory);
	if (!find_parts(reader, frame, &parts))
		copy.size = 0;
	return copy;
}

/* Sets @chain to the scope @number and its callers, and returns their count. */
static size_t list_scopes(const struct nmethod *nmethod, uint32_t number, uint32_t *chain)
{
	size_t count = 0;

	while (number != NO_SCOPE && count < MAX_DEPTH) {
		chain[count++] = number;
		number = nmethod->scopes.items[number].caller;
	}
	return count;
}

/* Of @number and its callers, the innermost that is in the same inlined call as one of @other's. */
static uint32_t common_scope(const struct nmethod *nmethod, uint32_t number, uint32_t other)
{
	const struct scope *scopes = nmethod->scopes.items;
	uint32_t ours[MAX_DEPTH], theirs[MAX_DEPTH];
	size_t i = list_scopes(nmethod, number, ours), j = list_scopes(nmethod, other, theirs);

	while (i > 1 && j > 1 && scopes[ours[i - 1]].index == scopes[theirs[j - 1]].index &&
	       scopes[ours[i - 2]].method == scopes[theirs[j - 2]].method) {
		i--;
		j--;
	}
	return i ? ours[i - 1] : NO_SCOPE;
}

static uint32_t scope_at(const struct jvm *jvm, const struct nmethod *nmethod, uint32_t offset,
			 bool is_call)
{
	const struct record *records = nmethod->records.items;
	size_t next = partition_point(i, nmethod->records.count, records[i].end <= offset);

	if (next == nmethod->records.count)
		return NO_SCOPE;
	if (jvm->has_all_records || (is_call && records[next].end == offset + 1))
		return records[next].scope;
	return common_scope(nmethod, records[next].scope,
			    next ? records[next - 1].scope : NO_SCOPE);
}

bool nmethod_describe(struct java_reader *reader, const struct sep_script_frame *frame,
		      struct script_names *names)
{
	const struct nmethod *nmethod = nmethod_get(reader, frame);
	bool is_call = frame->kind == SEP_HOTSPOT_CALLING;
	uint32_t offset = frame->position - is_call, number;

	if (!nmethod)
		return false;
	names->is_compiled = true;
	number = offset < nmethod->prologue_end ? NO_SCOPE :
						  scope_at(reader->jvm, nmethod, offset, is_call);
	if (number == NO_SCOPE) {
		names->functions[names->count++] = java_method_at(reader->jvm, nmethod->method, -1);
		if (offset >= nmethod->prologue_end)
			names->functions[0].line = 0;
	}
	for (int depth = 0; number != NO_SCOPE && depth < MAX_DEPTH; depth++) {
		const struct scope *scope = &nmethod->scopes.items[number];

		number = scope->caller;
		/* Of too many, the innermost are kept, and the outermost one. */
		if (names->count < SCRIPT_MAX_INLINED - 1 || number == NO_SCOPE)
			names->functions[names->count++] = scope->method ?
				java_method_at(reader->jvm, scope->method, scope->index) :
				(struct script_function){};
	}
	return true;
}
