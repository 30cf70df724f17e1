// SPDX-License-Identifier: GPL-2.0
#include "runtime/hotspot/continuations.h"

#include <sys/param.h>

#include "runtime/hotspot/methods.h"

#define MAX_CLASSES	256
#define MAX_METHODS	256
#define MAX_STREAM	4096
/* Each of these flags adds a number to a field: initialized, generic and contended. */
#define OPTIONAL_ITEMS	0x15

/* It frees @text. */
static bool take_if(char *text, const char *wanted)
{
	bool is_equal = text && !strcmp(text, wanted);

	free(text);
	return is_equal;
}

static uint64_t find_class(struct java_reader *reader, const char *name)
{
	const struct jvm *jvm = reader->jvm;

	for (uint64_t i = 0; i < MAX_CLASSES && jvm->first_class + i * 8 < jvm->last_class; i++) {
		uint64_t class = memory_word(reader->env.memory, jvm->first_class + i * 8);

		if (class && take_if(java_class_name(reader, class), name))
			return class;
	}
	return 0;
}

/* 0 if there is no such field. */
static uint16_t field_offset(struct java_reader *reader, uint64_t class, const char *name)
{
	struct process_memory *memory = reader->env.memory;
	const struct jvm *jvm = reader->jvm;
	uint64_t array = vm_field_read(memory, class, jvm->class_fields);
	uint64_t pool = vm_field_read(memory, class, jvm->class_pool);
	uint64_t size = vm_field_read(memory, array, jvm->array_length);
	uint8_t copy[MAX_STREAM];
	struct bytes stream = { copy, MIN(size, MAX_STREAM) };
	uint32_t count;

	memory_read(memory, array + jvm->array_bytes.place, copy, stream.left);
	count = java_number(jvm, &stream);
	java_number(jvm, &stream);	/* the fields that the JVM has added, which come last */
	while (count-- && stream.at) {
		struct { uint32_t name, signature, offset, access, flags; } field;

		field.name = java_number(jvm, &stream);
		field.signature = java_number(jvm, &stream);
		field.offset = java_number(jvm, &stream);
		field.access = java_number(jvm, &stream);
		field.flags = java_number(jvm, &stream);
		for (int i = __builtin_popcount(field.flags & OPTIONAL_ITEMS); i; i--)
			java_number(jvm, &stream);
		if (take_if(java_pool_text(reader, pool, field.name), name))
			return (uint16_t)field.offset;
	}
	return 0;
}

static uint64_t find_method(struct java_reader *reader, uint64_t class, const char *name)
{
	struct process_memory *memory = reader->env.memory;
	const struct jvm *jvm = reader->jvm;
	uint64_t array = vm_field_read(memory, class, jvm->class_methods);
	uint64_t pool = vm_field_read(memory, class, jvm->class_pool);
	uint64_t count = vm_field_read(memory, array, jvm->array_length);

	for (uint64_t i = 0; i < count && i < MAX_METHODS; i++) {
		uint64_t method = memory_word(memory, array + jvm->array_words.place + i * 8);
		uint64_t body = memory_word(memory, method + jvm->layout.method.body);
		uint16_t index = sep_peek16(&reader->env, body + jvm->layout.body.name);

		if (take_if(java_pool_text(reader, pool, index), name))
			return method;
	}
	return 0;
}

bool continuations_describe(struct jvm *jvm, struct process_memory *memory)
{
	struct java_reader reader = { jvm, .env.memory = memory };
	struct sep_hotspot_layout *layout = &jvm->layout;
	uint64_t continuation, chunk, enter;

	if (!jvm->last_class)
		return true;
	if (!memory_word(memory, jvm->last_class))
		return false;
	memory_forget(memory);
	continuation = find_class(&reader, "jdk/internal/vm/Continuation");
	chunk = find_class(&reader, "jdk/internal/vm/StackChunk");
	enter = find_method(&reader, continuation, "enterSpecial");
	layout->continuation.tail = field_offset(&reader, continuation, "tail");
	layout->chunk.parent = field_offset(&reader, chunk, "parent");
	layout->chunk.size = field_offset(&reader, chunk, "size");
	layout->chunk.sp = field_offset(&reader, chunk, "sp");
	layout->chunk.bottom = field_offset(&reader, chunk, "bottom");
	layout->has_bottom = layout->chunk.bottom != 0;
	if (!layout->has_bottom)
		layout->chunk.bottom = field_offset(&reader, chunk, "argsize");
	/* The frames follow the fields. The lowest bits of the size are flags. */
	layout->chunk.stack = (uint16_t)(vm_field_read(memory, chunk, jvm->class_size) & ~7U);
	if (enter && layout->continuation.tail && layout->chunk.parent && layout->chunk.size &&
	    layout->chunk.sp && layout->chunk.bottom)
		layout->enter_code = enter + jvm->method_code.place;
	return true;
}
