// SPDX-License-Identifier: GPL-2.0
#include "runtime/hotspot/methods.h"

#include <sys/param.h>

#define HAS_LINES	1	/* a ConstMethod's flag */
#define MAX_TABLE	(256U << 10)
#define MAX_SYMBOL	(SCRIPT_MAX_TEXT / 2 - 1)	/* two make a name */
#define LONG_ENTRY	0xff
#define NO_PACKAGE	"[default package]"
#define LAMBDA		"$$Lambda"

void *java_copies_find(const struct java_copies *copies, uint64_t address, uint64_t check)
{
	uint32_t number;

	if (!idmap_find(&copies->keys, address, check, &number))
		return NULL;
	return copies->items.items[number];
}

void java_copies_add(struct java_copies *copies, uint64_t address, uint64_t check, void *item)
{
	idmap_get(&copies->keys, address, check);
	*array_push(&copies->items) = item;
}

void java_copies_free(struct java_copies *copies, void (*free_item)(void *item))
{
	array_for_each(item, &copies->items)
		free_item(*item);
	free(copies->items.items);
	idmap_free(&copies->keys);
	*copies = (struct java_copies){};
}

/* Pack200's UNSIGNED5: a byte below 192 is the last, and each counts 64 times the one before. */
uint32_t java_number(const struct jvm *jvm, struct bytes *bytes)
{
	uint32_t sum = 0;

	for (unsigned int shift = 0; shift < 30; shift += 6) {
		uint32_t byte = (uint32_t)bytes_number(bytes, 1);

		sum += (byte - jvm->excluded_bytes) << shift;
		if (byte < 192)
			break;
	}
	return sum;
}

static uint32_t signed_number(const struct jvm *jvm, struct bytes *bytes)
{
	uint32_t number = java_number(jvm, bytes);

	return number >> 1 ^ -(number & 1);
}

struct line_entry {
	uint32_t index, line;
};

/* Each entry is the difference from the one before. */
static bool next_line(const struct jvm *jvm, struct bytes *table, struct line_entry *entry)
{
	uint32_t byte = (uint32_t)bytes_number(table, 1);

	entry->index += byte == LONG_ENTRY ? signed_number(jvm, table) : byte >> 3;
	entry->line += byte == LONG_ENTRY ? signed_number(jvm, table) : byte & 7;
	return byte && table->at;
}

/* The entries can be in any order. */
static uint32_t line_at(const struct jvm *jvm, const struct java_method *method, uint32_t index)
{
	struct bytes table = { method->table, method->table_size };
	struct line_entry entry = {}, best = {};

	while (next_line(jvm, &table, &entry)) {
		if (entry.index == index)
			return entry.line;
		if (entry.index < index && entry.index >= best.index)
			best = entry;
	}
	return best.line;
}

struct script_function java_method_at(const struct jvm *jvm, const struct java_method *method,
				      int32_t index)
{
	return (struct script_function){
		method->name, method->package, method->file, method->first_line,
		index < 0 ? method->first_line : line_at(jvm, method, (uint32_t)index),
	};
}

static char *symbol_text(struct java_reader *reader, uint64_t symbol)
{
	const struct sep_hotspot_layout *layout = &reader->jvm->layout;
	size_t length = sep_peek16(&reader->env, symbol + layout->symbol.length);

	return length ? memory_copy(reader->env.memory, symbol + layout->symbol.text,
				    MIN(length, MAX_SYMBOL)) : NULL;
}

char *java_pool_text(struct java_reader *reader, uint64_t pool, uint64_t index)
{
	struct process_memory *memory = reader->env.memory;
	const struct jvm *jvm = reader->jvm;

	if (!index || index >= vm_field_read(memory, pool, jvm->pool_length))
		return NULL;
	return symbol_text(reader, memory_word(memory, pool + jvm->layout.pool.size + index * 8));
}

char *java_class_name(struct java_reader *reader, uint64_t class)
{
	uint64_t symbol = memory_word(reader->env.memory, class + reader->jvm->layout.klass.name);

	return symbol_text(reader, symbol);
}

static bool is_number(const char *text, const char *digits)
{
	return text[0] && !text[strspn(text, digits)];
}

/* A hidden class's name ends in its address, and before Java 21 a lambda's has a serial number. */
static void trim_class(char *name)
{
	char *end = strrchr(name, '+');

	if (end && !strncmp(end, "+0x", 3) && is_number(end + 3, "0123456789abcdef"))
		*end = '\0';
	end = strstr(name, LAMBDA "$");
	if (end && is_number(end + strlen(LAMBDA "$"), "0123456789"))
		end[strlen(LAMBDA)] = '\0';
}

static void set_names(struct java_method *method, char *class, const char *name, const char *source)
{
	const char *slash;
	int folder;

	trim_class(class);
	slash = strrchr(class, '/');
	folder = slash ? (int)(slash + 1 - class) : 0;
	method->file = source ? xasprintf("%.*s%s", folder, class, source) : NULL;
	for (char *at = class; (at = strchr(at, '/'));)
		*at = '.';
	method->name = xasprintf("%s.%s", class, name);
	method->package = folder ? xstrndup(class, (size_t)folder - 1) : xstrdup(NO_PACKAGE);
}

/* The table follows the bytecode. Other tables can follow it, up to the end of the ConstMethod. */
static struct java_method *copy_lines(struct java_reader *reader, uint64_t body)
{
	struct process_memory *memory = reader->env.memory;
	const struct jvm *jvm = reader->jvm;
	uint64_t start = jvm->layout.body.size +
			 sep_peek16(&reader->env, body + jvm->layout.body.code_size);
	uint64_t end = vm_field_read(memory, body, jvm->body_words) * 8;
	bool has_lines = vm_field_read(memory, body, jvm->body_flags) & HAS_LINES && start < end;
	size_t size = has_lines ? MIN(end - start, MAX_TABLE) : 0;
	struct java_method *method = xcalloc(1, sizeof(*method) + size);

	method->table_size = size;
	memory_read(memory, body + start, method->table, size);
	method->first_line = line_at(jvm, method, 0);
	return method;
}

static struct java_method *copy_method(struct java_reader *reader, uint64_t address)
{
	const struct sep_hotspot_layout *layout = &reader->jvm->layout;
	struct process_memory *memory = reader->env.memory;
	const struct jvm *jvm = reader->jvm;
	uint64_t body = memory_word(memory, address + layout->method.body);
	uint64_t pool = memory_word(memory, body + layout->body.pool);
	uint64_t holder = memory_word(memory, pool + layout->pool.holder);
	char __autofree *class = java_class_name(reader, holder);
	char __autofree *name =
		java_pool_text(reader, pool, sep_peek16(&reader->env, body + layout->body.name));
	char __autofree *source = java_pool_text(reader, pool,
		vm_field_read(memory, jvm->pool_has_source ? pool : holder, jvm->source_index));
	struct java_method *method;

	if (!class || !name)
		return NULL;
	method = copy_lines(reader, body);
	set_names(method, class, name, source);
	return method;
}

void java_method_free(void *item)
{
	struct java_method *method = item;

	free(method->name);
	free(method->package);
	free(method->file);
	free(method);
}

const struct java_method *java_method_get(struct java_reader *reader, uint64_t address,
					  uint64_t check)
{
	struct java_method *method = java_copies_find(&reader->methods, address, check);
	const struct sep_hotspot_layout *layout = &reader->jvm->layout;

	if (method || !check || sep_hotspot_method_check(&reader->env, layout, address) != check)
		return method;
	method = copy_method(reader, address);
	if (!method)
		return NULL;
	/* Its class may have been unloaded meanwhile. */
	memory_forget(reader->env.memory);
	if (sep_hotspot_method_check(&reader->env, layout, address) != check) {
		java_method_free(method);
		return NULL;
	}
	java_copies_add(&reader->methods, address, check, method);
	reader->size += 2 * sizeof(*method) + method->table_size + 2 * strlen(method->name) +
			strlen(method->file ?: "");
	return method;
}
