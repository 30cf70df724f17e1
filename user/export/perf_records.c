// SPDX-License-Identifier: GPL-2.0
/* The records of a perf.data file. */
#include <sys/mman.h>

#include "base/text.h"
#include "export/perf_header.h"
#include "export/perf_replay.h"
#include "record/resolve.h"
#include "uapi/sepdrv.h"

#define ROUND_SAMPLES		4096
#define MAX_KSYMBOL_NAME	255

#define ALWAYS_SAMPLED	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | \
			 PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define MEMORY_SAMPLED	(PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

static void put_task(byte_buffer *record, uint64_t pid, uint64_t tid)
{
	buffer_put_u32(record, pid);
	buffer_put_u32(record, tid);
}

/* All records but samples end in a task, a time and a CPU: those of @sample, or zeroes. */
static void write_record(struct perf_file *file, uint32_t type, uint16_t misc,
			 const struct replay_sample *sample)
{
	put_task(&file->record, sample ? sample->process->pid : 0,
		 sample ? sample->thread->tid : 0);
	buffer_put_u64(&file->record, sample ? sample->time : 0);
	buffer_put_u64(&file->record, sample ? (uint32_t)sample->cpu : 0);
	buffer_put_u64(&file->record, perf_file_id(file->export->events.items[0]));
	perf_file_write(file, type, misc);
}

static void write_fork(void *context, const struct replay_sample *sample, uint32_t tid)
{
	struct perf_file *file = context;
	uint64_t pid = sample->process->pid;
	uint64_t parent = tid == pid ? sample->process->parent_pid : pid;

	if (tid == parent)
		return;
	put_task(&file->record, pid, parent);
	put_task(&file->record, tid, parent);
	buffer_put_u64(&file->record, sample->time);
	/* The flag keeps perf from copying the parent's mappings. */
	write_record(file, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, sample);
}

static void write_name(void *context, const struct replay_sample *sample, uint32_t tid,
		       const char *name)
{
	struct perf_file *file = context;
	char __autofree *escaped = text_escape(or_unknown(name));

	put_task(&file->record, sample->process->pid, tid);
	perf_file_put_name(&file->record, escaped);
	write_record(file, PERF_RECORD_COMM, 0, sample);
}

static void put_range(byte_buffer *record, uint64_t start, uint64_t length, uint64_t offset)
{
	buffer_put_u64(record, start);
	buffer_put_u64(record, length);
	buffer_put_u64(record, offset);
}

static void write_mapping(void *context, const struct replay_sample *sample,
			  const struct tb7_mapping *mapping)
{
	struct perf_file *file = context;
	const struct tb7_module *module = &file->export->profile->modules.items[mapping->module];
	const char *scripts = module->kind == TB7_MODULE_SCRIPT ? file->scripts->path : NULL;
	char __autofree *name = xasprintf("%s%s", scripts ?: replay_module_name(module),
					  file->stale[mapping->module] ? " (deleted)" : "");

	put_task(&file->record, sample->process->pid, sample->thread->tid);
	put_range(&file->record, mapping->start, mapping->length, mapping->offset);
	put_range(&file->record, 0, 0, 0);	/* device, inode and generation */
	buffer_put_u32(&file->record, PROT_READ | PROT_EXEC);
	buffer_put_u32(&file->record, MAP_PRIVATE);
	perf_file_put_name(&file->record, name);
	write_record(file, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, sample);
}

static uint16_t mode_of(const struct profile *profile, const struct replay_frame *frame)
{
	const struct tb7_module *module =
		&profile->modules.items[profile->locations.items[frame->location].module];

	/* perf's reports leave out guest samples but keep a hypervisor's, so call them that. */
	if (module->kind == TB7_MODULE_GUEST)
		return PERF_RECORD_MISC_HYPERVISOR;
	return module_in_kernel(module) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static void put_stack(byte_buffer *record, const struct profile *profile,
		      const struct replay_sample *sample)
{
	static const uint64_t contexts[] = {
		[PERF_RECORD_MISC_KERNEL] = PERF_CONTEXT_KERNEL,
		[PERF_RECORD_MISC_USER] = PERF_CONTEXT_USER,
		[PERF_RECORD_MISC_HYPERVISOR] = PERF_CONTEXT_HV,
	};
	size_t start = record->count;
	uint64_t count = 0;
	uint16_t last = 0;

	buffer_put_u64(record, 0);
	for (size_t i = 0; i < sample->frames.count && count < REPLAY_MAX_FRAMES + 8; i++) {
		uint16_t mode = mode_of(profile, &sample->frames.items[i]);

		if (mode != last)
			buffer_put_u64(record, contexts[mode]);
		buffer_put_u64(record, sample->frames.items[i].address);
		count += 1 + (mode != last);
		last = mode;
	}
	memcpy(record->items + start, &count, sizeof(count));
}

static void put_branches(byte_buffer *record, const struct replay_sample *sample)
{
	buffer_put_u64(record, sample->branches.count);
	array_for_each(branch, &sample->branches) {
		struct perf_branch_entry entry = {
			.from = branch->from.address,
			.to = branch->to.address,
			.mispred = !!(branch->flags & SEP_JUMP_MISPREDICTED),
			.predicted = !!(branch->flags & SEP_JUMP_PREDICTED),
			.cycles = branch->cycles,
		};

		buffer_put(record, &entry, sizeof(entry));
	}
}

static void write_sample(void *context, const struct replay_sample *sample)
{
	struct perf_file *file = context;
	const struct profile *profile = file->export->profile;
	byte_buffer *record = &file->record;
	const struct tb7_sample *row = sample->row;
	bool memory = profile->events.items[row->event].flags & SEP_EVENT_MEMORY;

	buffer_put_u64(record, perf_file_id(row->event));
	buffer_put_u64(record, sample->frames.items[0].address);
	put_task(record, sample->process->pid, sample->thread->tid);
	buffer_put_u64(record, sample->time);
	if (file->sample_type & MEMORY_SAMPLED)
		buffer_put_u64(record, memory ? row->address : 0);
	buffer_put_u64(record, (uint32_t)sample->cpu);
	buffer_put_u64(record, sample->period);
	if (file->sample_type & PERF_SAMPLE_CALLCHAIN)
		put_stack(record, profile, sample);
	if (file->sample_type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(record, sample);
	if (file->sample_type & MEMORY_SAMPLED) {
		buffer_put_u64(record, memory ? row->weight : 0);
		buffer_put_u64(record, memory ? row->detail : 0);
	}
	perf_file_write(file, PERF_RECORD_SAMPLE, mode_of(profile, &sample->frames.items[0]));
	if (++file->nr_samples % ROUND_SAMPLES == 0)
		perf_file_write(file, RECORD_ROUND, 0);
}

/* Modules and BPF programs may be unloaded by now, so their symbols go into the file. */
static void write_loaded_symbol(struct perf_file *file, const struct tb7_symbol *symbol,
				uint64_t address)
{
	char __autofree *name = text_escape(symbol->name);

	name[strnlen(name, MAX_KSYMBOL_NAME)] = '\0';
	buffer_put_u64(&file->record, address);
	buffer_put_u32(&file->record, symbol->size);
	buffer_put_u32(&file->record, PERF_RECORD_KSYMBOL_TYPE_OOL);
	perf_file_put_name(&file->record, name);
	write_record(file, PERF_RECORD_KSYMBOL, 0, NULL);
}

/*
 * perf corrects for KASLR by the address of one function, the anchor, whose name must be unique.
 * The names of the kernel's entry points are. Among the rest, a long name is the best guess.
 */
static size_t anchor_rank(const char *name)
{
	static const char *const entries[] = {
		"entry_SYSCALL_", "do_syscall_", "asm_exc_", "asm_sysvec_",
	};

	if (strchr(name, '.'))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (!strncmp(name, entries[i], strlen(entries[i])))
			return SIZE_MAX;
	return strlen(name);
}

static void write_kernel(struct perf_file *file, const struct profile *profile)
{
	uint64_t start = UINT64_MAX, end = 0, anchor_address = 0;
	const char *anchor = "";
	char __autofree *name = NULL;

	array_for_each(symbol, &profile->symbols) {
		const struct tb7_module *module = &profile->modules.items[symbol->module];
		uint64_t address = module->base + symbol->start;

		if (!module_in_kernel(module) || !symbol->name[0])
			continue;
		if (symbol->owner[0] || module->kind != TB7_MODULE_KERNEL) {
			write_loaded_symbol(file, symbol, address);
			continue;
		}
		start = address < start ? address : start;
		end = address + symbol->size > end ? address + symbol->size : end;
		if (anchor_rank(symbol->name) > anchor_rank(anchor)) {
			anchor = symbol->name;
			anchor_address = address;
		}
	}
	if (profile->kernel_unnamed)
		return;
	/* perf needs a mapping. Without an anchor keep it tiny, or another boot's names fit. */
	if (!anchor[0]) {
		start = KERNEL_BASE;
		end = start + 1;
	}
	name = xasprintf(PERFDATA_KERNEL_NAME "%s", anchor);
	put_task(&file->record, UINT32_MAX, 0);
	put_range(&file->record, start, end - start, anchor_address);
	perf_file_put_name(&file->record, name);
	write_record(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, NULL);
}

static uint64_t sample_type_of(const struct export *export)
{
	const struct profile *profile = export->profile;
	uint64_t type = ALWAYS_SAMPLED;

	if (profile_has_callers(profile))
		type |= PERF_SAMPLE_CALLCHAIN;
	if (profile->branches.count > 1)
		type |= PERF_SAMPLE_BRANCH_STACK;
	for (size_t i = 0; i < export->events.count; i++)
		if (export_event(export, i)->flags & SEP_EVENT_MEMORY)
			type |= MEMORY_SAMPLED;
	return type;
}

int export_perf(const struct export *export, struct error *err)
{
	static const struct replay_ops ops = {
		.fork = write_fork, .name = write_name, .map = write_mapping,
		.sample = write_sample,
	};
	uint64_t lost = export->view->histogram->totals.lost_samples;
	struct perf_scripts __cleanup(perf_scripts_free) scripts = {};
	struct perf_file file;
	int result;

	if (perf_scripts_write(&scripts, export, err))
		return -1;
	perf_file_begin(&file, export, &scripts, sample_type_of(export));
	write_kernel(&file, export->profile);
	if (lost) {
		buffer_put_u64(&file.record, lost);
		write_record(&file, PERF_RECORD_LOST_SAMPLES, 0, NULL);
	}
	result = replay_run(export->profile, &ops, &file, err);
	perf_file_write(&file, RECORD_ROUND, 0);
	perf_file_end(&file);
	return result;
}
