// SPDX-License-Identifier: GPL-2.0
#include "runtime/hotspot/x86_jvm.h"

#include <assert.h>

#define FIRST_VERSION	8
#define LAST_VERSION	25
#define MAX_FLAGS	4096
#define MAX_THREADS	16384
/* The C library keeps a thread's specific data within this much above the thread pointer. */
#define TLS_SIZE	4096

static_assert(sizeof(struct sep_hotspot_layout) <=
	      sizeof(((struct sep_script_program *)NULL)->stack_layout), "the layout is too large");

struct reading {
	struct vmstructs structs;
	struct process_memory *memory;
	const char *missing;	/* the first name that was needed in vain */
};

static struct vm_field optional(struct reading *reading, const char *name)
{
	return vmstructs_find(&reading->structs, name);
}

static bool has(struct reading *reading, const char *name)
{
	return optional(reading, name).size;
}

static struct vm_field either(struct reading *reading, const char *name, const char *other)
{
	struct vm_field found = optional(reading, has(reading, name) ? name : other);

	if (!found.size && !reading->missing)
		reading->missing = name;
	return found;
}

static struct vm_field field(struct reading *reading, const char *name)
{
	return either(reading, name, name);
}

static uint16_t either_at(struct reading *reading, const char *name, const char *other)
{
	return (uint16_t)either(reading, name, other).place;
}

/* A field's offset, or a type's size. */
static uint16_t at(struct reading *reading, const char *name)
{
	return either_at(reading, name, name);
}

/* 0 if there is no such field. */
static uint64_t value(struct reading *reading, uint64_t object, const char *name)
{
	return vm_field_read(reading->memory, object, optional(reading, name));
}

static void describe_heaps(struct reading *reading, struct sep_hotspot_layout *layout)
{
	uint16_t space = at(reading, "CodeHeap::_memory"), low = at(reading, "VirtualSpace::_low");

	layout->heaps = either(reading, "CodeCache::_heaps", "CodeCache::_heap").place;
	layout->has_one_heap = !has(reading, "CodeCache::_heaps");
	layout->array.length = either_at(reading, "GrowableArrayBase::_len",
					 "GenericGrowableArray::_len");
	layout->array.data = at(reading, "GrowableArray<int>::_data");
	layout->heap.low = space + low;
	layout->heap.high = space + at(reading, "VirtualSpace::_high");
	layout->heap.segmap = at(reading, "CodeHeap::_segmap") + low;
	layout->heap.shift = at(reading, "CodeHeap::_log2_segment_size");
	layout->block.used = at(reading, "HeapBlock::Header::_used");
	layout->block.size = at(reading, "HeapBlock");
	layout->interpreter = field(reading, "AbstractInterpreter::_code").place;
	layout->queue.buffer = at(reading, "StubQueue::_stub_buffer");
	layout->queue.limit = at(reading, "StubQueue::_buffer_limit");
}

static void describe_blobs(struct reading *reading, struct sep_hotspot_layout *layout)
{
	layout->blob.name = at(reading, "CodeBlob::_name");
	layout->blob.size = at(reading, "CodeBlob::_size");
	layout->blob.header_size = at(reading, "CodeBlob::_header_size");
	layout->blob.frame_size = at(reading, "CodeBlob::_frame_size");
	layout->blob.frame_complete = at(reading, "CodeBlob::_frame_complete_offset");
	layout->nmethod.size = at(reading, "nmethod");
	layout->nmethod.method = either_at(reading, "nmethod::_method", "CompiledMethod::_method");
	layout->nmethod.id = at(reading, "nmethod::_compile_id");
	layout->nmethod.original_pc = at(reading, "nmethod::_orig_pc_offset");
	layout->has_entry_offset = has(reading, "nmethod::_verified_entry_offset");
	layout->nmethod.entry = either_at(reading, "nmethod::_verified_entry_offset",
					  "nmethod::_verified_entry_point");
	if (has(reading, "CodeBlob::_code_begin")) {
		layout->pointer_mask = UINT32_MAX;
		layout->blob.code = at(reading, "CodeBlob::_code_begin");
		layout->nmethod.deopt = at(reading, "CompiledMethod::_deopt_handler_begin");
		layout->nmethod.deopt_mh = at(reading, "CompiledMethod::_deopt_mh_handler_begin");
		return;
	}
	layout->blob.code = at(reading, "CodeBlob::_code_offset");
	layout->nmethod.deopt = either_at(reading, "nmethod::_deopt_handler_offset",
					  "nmethod::_deoptimize_offset");
	layout->nmethod.deopt_mh = either_at(reading, "nmethod::_deopt_mh_handler_offset",
					     "nmethod::_deoptimize_mh_offset");
}

static struct jvm_place inside(struct reading *reading, const char *offset)
{
	return (struct jvm_place){ true, .offset = field(reading, offset) };
}

static struct jvm_place outside(struct reading *reading, const char *base, const char *offset)
{
	return (struct jvm_place){ false, field(reading, base),
				   offset ? field(reading, offset) : (struct vm_field){} };
}

/* Java 23 moved the scopes out of the code cache, and 25 the table of their methods. */
static void describe_scopes(struct reading *reading, struct jvm *jvm)
{
	const char *data = "nmethod::_immutable_data";

	jvm->record.size = at(reading, "PcDesc");
	jvm->record.pc = at(reading, "PcDesc::_pc_offset");
	jvm->record.scope = at(reading, "PcDesc::_scope_decode_offset");
	jvm->code_end = inside(reading, "nmethod::_stub_offset");
	if (!has(reading, data)) {
		jvm->metadata = inside(reading, "nmethod::_metadata_offset");
		jvm->scopes = has(reading, "nmethod::_scopes_data_offset") ?
			      inside(reading, "nmethod::_scopes_data_offset") :
			      outside(reading, "CompiledMethod::_scopes_data_begin", NULL);
		jvm->records = inside(reading, "nmethod::_scopes_pcs_offset");
		jvm->scopes_end = jvm->records;
		jvm->records_end = inside(reading, "nmethod::_dependencies_offset");
		return;
	}
	jvm->records = outside(reading, data, "nmethod::_scopes_pcs_offset");
	jvm->scopes = outside(reading, data, "nmethod::_scopes_data_offset");
	jvm->records_end = jvm->scopes;
	jvm->scopes_end = outside(reading, data, "nmethod::_immutable_data_size");
	if (has(reading, "CodeBlob::_mutable_data")) {
		jvm->metadata = outside(reading, "CodeBlob::_mutable_data",
					"CodeBlob::_relocation_size");
	} else {
		jvm->metadata = inside(reading, "nmethod::_metadata_offset");
		jvm->metadata.base = field(reading, "CodeBlob::_data_offset");
	}
}

static void describe_methods(struct reading *reading, struct jvm *jvm)
{
	uint16_t references = either_at(reading, "Symbol::_hash_and_refcount", "Symbol::_refcount");
	struct sep_hotspot_layout *layout = &jvm->layout;

	layout->method.body = at(reading, "Method::_constMethod");
	layout->body.size = at(reading, "ConstMethod");
	layout->body.pool = at(reading, "ConstMethod::_constants");
	layout->body.code_size = at(reading, "ConstMethod::_code_size");
	layout->body.name = at(reading, "ConstMethod::_name_index");
	if (layout->body.name != layout->body.code_size + 2 || layout->body.code_size % 8 > 2)
		reading->missing = reading->missing ?: "ConstMethod as sep knows it";
	layout->pool.size = at(reading, "ConstantPool");
	layout->pool.holder = at(reading, "ConstantPool::_pool_holder");
	layout->klass.name = at(reading, "Klass::_name");
	layout->symbol.length = at(reading, "Symbol::_length");
	layout->symbol.text = at(reading, "Symbol::_body");
	layout->symbol_mask = ~(UINT64_C(0xffff) << references % 8 * 8);
	jvm->body_words = field(reading, "ConstMethod::_constMethod_size");
	jvm->body_flags = either(reading, "ConstMethod::_flags._flags", "ConstMethod::_flags");
	jvm->pool_length = field(reading, "ConstantPool::_length");
	jvm->pool_has_source = has(reading, "ConstantPool::_source_file_name_index");
	jvm->source_index = either(reading, "ConstantPool::_source_file_name_index",
				   "InstanceKlass::_source_file_name_index");
}

static void describe_threads(struct reading *reading, struct sep_hotspot_layout *layout)
{
	layout->call_stub_return = field(reading, "StubRoutines::_call_stub_return_address").place;
	layout->wrapper_anchor = at(reading, "JavaCallWrapper::_anchor");
	layout->thread.anchor = at(reading, "JavaThread::_anchor");
	layout->thread.state = at(reading, "JavaThread::_thread_state");
	layout->anchor.sp = at(reading, "JavaFrameAnchor::_last_Java_sp");
	layout->anchor.ip = at(reading, "JavaFrameAnchor::_last_Java_pc");
	layout->anchor.bp = at(reading, "JavaFrameAnchor::_last_Java_fp");
}

/* The value of the boolean option -XX:+@name, or @otherwise if there is no such option. */
static bool option(struct reading *reading, const char *name, bool otherwise)
{
	struct process_memory *memory = reading->memory;
	uint64_t flag = vm_field_read(memory, 0, either(reading, "JVMFlag::flags", "Flag::flags"));
	uint64_t count = vm_field_read(memory, 0,
				       either(reading, "JVMFlag::numFlags", "Flag::numFlags"));
	struct vm_field text = either(reading, "JVMFlag::_name", "Flag::_name");
	struct vm_field address = either(reading, "JVMFlag::_addr", "Flag::_addr");
	uint16_t size = either_at(reading, "JVMFlag", "Flag");
	char other[32];

	for (uint64_t i = 0; i + 1 < count && i < MAX_FLAGS; i++, flag += size) {
		memory_read(memory, vm_field_read(memory, flag, text), other, strlen(name) + 1);
		if (!memcmp(name, other, strlen(name) + 1))
			return memory_number(memory, vm_field_read(memory, flag, address), 1);
	}
	return otherwise;
}

/* These collectors count a collection as they begin to mark. CMS and Shenandoah do not. */
static void describe_collector(struct reading *reading, struct sep_hotspot_layout *layout)
{
	bool counts = option(reading, "UseG1GC", false) || option(reading, "UseSerialGC", false) ||
		      option(reading, "UseParallelGC", false) || option(reading, "UseZGC", false);
	uint64_t heap = field(reading, "Universe::_collectedHeap").place;

	layout->collections = at(reading, "CollectedHeap::_total_collections");
	if (counts && !reading->missing)
		layout->java_heap = heap;
	reading->missing = NULL;
}

#define KNOWN_CLASS(name) "vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]"

/* Without any of this, only the frozen frames of virtual threads are lost. */
static void describe_continuations(struct reading *reading, struct jvm *jvm)
{
	struct sep_hotspot_layout *layout = &jvm->layout;

	jvm->class_size = field(reading, "Klass::_layout_helper");
	jvm->class_pool = field(reading, "InstanceKlass::_constants");
	jvm->class_fields = field(reading, "InstanceKlass::_fieldinfo_stream");
	jvm->class_methods = field(reading, "InstanceKlass::_methods");
	jvm->method_code = field(reading, "Method::_code");
	jvm->array_length = field(reading, "Array<int>::_length");
	jvm->array_bytes = field(reading, "Array<u1>::_data");
	jvm->array_words = field(reading, "Array<Method*>::_data");
	layout->reference_base = either(reading, "CompressedOops::_base",
					"CompressedOops::_narrow_oop._base").place;
	layout->reference_shift = either(reading, "CompressedOops::_shift",
					 "CompressedOops::_narrow_oop._shift").place;
	if (option(reading, "UseCompressedOops", false))
		layout->references = SEP_HOTSPOT_COMPRESSED;
	else if (option(reading, "UseZGC", false) && option(reading, "ZGenerational", true))
		layout->references = SEP_HOTSPOT_COLORED;
	jvm->first_class = field(reading, KNOWN_CLASS("Object")).place;
	jvm->last_class = field(reading, KNOWN_CLASS("MethodHandle")).place;
	if (reading->missing)
		jvm->last_class = 0;
}

/* 0 until the JVM has made its first. */
static uint64_t oldest_thread(struct reading *reading)
{
	uint64_t list = value(reading, 0, "ThreadsSMRSupport::_java_thread_list"), thread;

	if (list && value(reading, list, "ThreadsList::_length"))
		return memory_word(reading->memory, value(reading, list, "ThreadsList::_threads"));
	thread = value(reading, 0, "Threads::_thread_list");
	for (int i = 0; i < MAX_THREADS; i++) {
		uint64_t next = value(reading, thread, "JavaThread::_next");

		if (!next)
			break;
		thread = next;
	}
	return thread;
}

/* The JVM keeps the current thread under a pthread key, which it does not publish. */
static uint16_t find_tls_thread(struct reading *reading, uint64_t thread)
{
	uint64_t native = value(reading, thread, "JavaThread::_osthread") ?:
			  value(reading, thread, "Thread::_osthread");
	uint64_t tls = value(reading, native, "OSThread::_pthread_id");

	for (uint16_t offset = 8; offset < TLS_SIZE; offset += 8) {
		if (memory_word(reading->memory, tls + offset) == thread)
			return offset;
	}
	return 0;
}

static int java_version(struct reading *reading)
{
	int version = (int)(value(reading, 0, "Abstract_VM_Version::_vm_major_version") & 0xffff);

	/* Up to Java 8 the JVM had numbers of its own. */
	if (has(reading, "CodeCache::_heap"))
		return version == 25 ? 8 : version > 20 ? 7 : 6;
	return version;
}

static bool describe_jvm(struct reading *reading, struct jvm *jvm, char **reason)
{
	int version = java_version(reading);
	uint64_t thread;

	if (version < FIRST_VERSION || version > LAST_VERSION) {
		*reason = xasprintf("sep does not know Java %d", version);
		return false;
	}
	*jvm = (struct jvm){ .excluded_bytes = version >= 20 };
	/* Java 9 added the class's mirror to the frame. */
	jvm->layout.frame_bcp = version == 8 ? 56 : 64;
	describe_heaps(reading, &jvm->layout);
	describe_blobs(reading, &jvm->layout);
	describe_threads(reading, &jvm->layout);
	describe_scopes(reading, jvm);
	describe_methods(reading, jvm);
	if (reading->missing) {
		*reason = xasprintf("this build of Java %d does not describe its %s", version,
				    reading->missing);
		return false;
	}
	thread = oldest_thread(reading);
	if (!thread)
		return false;
	jvm->layout.tls_thread = find_tls_thread(reading, thread);
	jvm->has_all_records = option(reading, "DebugNonSafepoints", false);
	describe_collector(reading, &jvm->layout);
	if (version >= 21)
		describe_continuations(reading, jvm);
	return true;
}

bool jvm_open(struct jvm *jvm, const struct vm_tables *tables, struct process_memory *memory,
	      char **reason)
{
	struct reading reading = { .memory = memory };
	bool is_open = false;

	/* The tables are complete once the JVM has made code, which may have been just now. */
	for (int i = 0; i < 2 && !is_open; i++) {
		vmstructs_read(&reading.structs, tables, memory);
		memory_forget(memory);
		free(*reason);
		*reason = NULL;
		reading.missing = NULL;
		if (!value(&reading, 0, "StubRoutines::_call_stub_return_address"))
			break;
		is_open = describe_jvm(&reading, jvm, reason);
		if (!*reason)
			break;
	}
	vmstructs_free(&reading.structs);
	/* A process that has just exited seems to lack everything. */
	if (*reason && !memory_word(memory, tables->fields.start + tables->fields.type)) {
		free(*reason);
		*reason = NULL;
	}
	return is_open;
}
