// SPDX-License-Identifier: GPL-2.0
#include "runtime/hotspot/hotspot.h"

#include "runtime/hotspot/continuations.h"
#include "runtime/hotspot/x86_nmethods.h"
#include "runtime/runtime.h"

#define MAX_STUB_NAME	128

static void *open_jvm(const struct script_target *target, void *layout, char **reason)
{
	struct vm_tables tables;
	struct jvm jvm;

	vm_tables_find(&tables, target);
	if (!jvm_open(&jvm, &tables, target->memory, reason) ||
	    !continuations_describe(&jvm, target->memory))
		return NULL;
	memcpy(layout, &jvm.layout, sizeof(jvm.layout));
	return xmemdup(&jvm, sizeof(jvm), sizeof(jvm));
}

static void empty(struct java_reader *reader)
{
	java_copies_free(&reader->nmethods, nmethod_free);
	java_copies_free(&reader->methods, java_method_free);
	java_copies_free(&reader->stubs, free);
	reader->size = 0;
}

static void free_cache(void *cache)
{
	empty(cache);
	free(cache);
}

/* A stub's check is the address of its name, which is a constant of libjvm. */
static const char *stub_name(struct java_reader *reader, uint64_t address)
{
	char *name = java_copies_find(&reader->stubs, address, 0), text[MAX_STUB_NAME];

	if (name || !address || !memory_text(reader->env.memory, address, text, sizeof(text)))
		return name;
	name = xstrdup(text);
	java_copies_add(&reader->stubs, address, 0, name);
	reader->size += sizeof(text);
	return name;
}

static bool describe_bytecode(struct java_reader *reader, const struct sep_script_frame *frame,
			      struct script_names *names)
{
	const struct java_method *method = java_method_get(reader, frame->object, frame->check);

	if (method)
		names->functions[names->count++] =
			java_method_at(reader->jvm, method, (int32_t)frame->position);
	return method;
}

static bool describe(void *state, void **cache, struct process_memory *memory,
		     const struct sep_script_frame *frame, struct script_names *names)
{
	struct java_reader *reader = *cache ?: xcalloc(1, sizeof(*reader));

	*cache = reader;
	reader->jvm = state;
	reader->env.memory = memory;
	if (reader->size > SCRIPT_MAX_CACHE)
		empty(reader);
	switch (frame->kind) {
	case SEP_HOTSPOT_INTERPRETER:
		names->stub = "Interpreter";
		return true;
	case SEP_HOTSPOT_CALL_STUB:
		names->stub = "call_stub";
		return true;
	case SEP_HOTSPOT_STUB:
		names->stub = stub_name(reader, frame->check);
		return names->stub;
	case SEP_HOTSPOT_BYTECODE:
		names->stub = "Interpreter";
		return describe_bytecode(reader, frame, names);
	case SEP_HOTSPOT_COMPILED:
	case SEP_HOTSPOT_CALLING:
		return nmethod_describe(reader, frame, names);
	default:
		return false;
	}
}

static bool has_code(const struct sep_script_frame *frame)
{
	return frame->kind == SEP_HOTSPOT_COMPILED;
}

static struct code_copy copy_code(void *state, void *cache, struct process_memory *memory,
				  const struct sep_script_frame *frame)
{
	struct java_reader *reader = cache;

	reader->jvm = state;
	reader->env.memory = memory;
	return nmethod_copy_code(reader, frame);
}

const struct script_ops hotspot_scripts = {
	.name = "Java",
	.module = "[java]",
	.runtime = SEP_RUNTIME_HOTSPOT,
	.files = (const char *const[]){ "libjvm.so*", NULL },
	.recognize = vm_tables_exported,
	.open = open_jvm,
	.close = free,
	.describe = describe,
	.free_cache = free_cache,
	.has_code = has_code,
	.copy_code = copy_code,
};

const struct runtime_ops hotspot_runtime = {
	.scripts = &hotspot_scripts,
};
