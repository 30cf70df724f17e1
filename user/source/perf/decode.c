// SPDX-License-Identifier: GPL-2.0
#include "source/perf/decode.h"

#include <limits.h>
#include <sys/param.h>

#include "source/perf/x86_regs.h"

/* Of common_flags in a tracepoint's data: hard and soft interrupts, and NMIs. */
#define FLAGS_OFFSET	2
#define IN_INTERRUPT	0x58

struct perf_task {
	struct perf_event_header header;
	uint32_t pid, parent_pid;
	uint32_t tid, parent_tid;
};

struct perf_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
	char comm[];
};

struct perf_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct perf_ksymbol {
	struct perf_event_header header;
	uint64_t start;
	uint32_t length;
	uint16_t type, flags;
	char name[];
};

/* @field is the array that ends @record. */
static void set_text(struct sep_record *record, char *field, const char *text)
{
	size_t length = strnlen(text, PATH_MAX - 1), padded = (length + 8) & ~(size_t)7;

	memset(mempcpy(field, text, length), 0, padded - length);
	record->size = (uint32_t)(field + padded - (char *)record);
}

void record_set_path(struct sep_map *map, const char *path)
{
	set_text(&map->head, map->path, path);
}

size_t perf_record_time_offset(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return offsetof(struct perf_sample, time);
	/* The others end in the task, the time and the id. */
	return record->size - 2 * sizeof(uint64_t);
}

uint64_t perf_record_time(const struct perf_event_header *record)
{
	return ((const uint64_t *)record)[perf_record_time_offset(record) / sizeof(uint64_t)];
}

struct sep_record perf_record_switch(const struct perf_event_header *record)
{
	const uint32_t *task = (const void *)((const char *)record + record->size - 24);
	struct sep_record head = { SEP_RECORD_RUN, 0, sizeof(head), perf_record_time(record),
				   task[0], task[1] };

	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		head.type = SEP_RECORD_SAMPLE;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		head.flags = SEP_SAMPLE_PREEMPTED;
	return head;
}

static void convert_task(const struct perf_task *theirs, uint64_t time, struct sep_task *task)
{
	uint16_t type = theirs->header.type == PERF_RECORD_FORK ? SEP_RECORD_FORK : SEP_RECORD_EXIT;

	*task = (struct sep_task){
		.head = { type, 0, sizeof(*task), time, theirs->pid, theirs->tid },
		.parent_pid = theirs->parent_pid,
		.parent_tid = theirs->parent_tid,
	};
}

static void convert_comm(const struct perf_comm *theirs, uint64_t time, struct sep_task *task)
{
	bool exec = theirs->header.misc & PERF_RECORD_MISC_COMM_EXEC;

	*task = (struct sep_task){
		.head = { exec ? SEP_RECORD_EXEC : SEP_RECORD_NAME, 0, sizeof(*task), time,
			  theirs->pid, theirs->tid },
	};
	memcpy(task->comm, theirs->comm, strnlen(theirs->comm, sizeof(task->comm) - 1));
}

static void convert_map(const struct perf_mmap2 *theirs, uint64_t time, struct sep_map *map)
{
	*map = (struct sep_map){
		.head = { SEP_RECORD_MAP, 0, 0, time, theirs->pid, theirs->tid },
		.start = theirs->start,
		.length = theirs->length,
		.offset = theirs->inode ? theirs->offset : 0,
		.inode = theirs->inode,
		.major = theirs->major,
		.minor = theirs->minor,
		.generation = (uint32_t)theirs->generation,
	};
	if (theirs->header.misc & PERF_RECORD_MISC_MMAP_DATA)
		map->head.flags = SEP_MAP_DATA;
	record_set_path(map, strcmp(theirs->path, "//anon") ? theirs->path : "");
}

static void convert_code(const struct perf_ksymbol *theirs, uint64_t time, struct sep_code *code)
{
	uint16_t flags = theirs->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? SEP_CODE_GONE : 0;

	*code = (struct sep_code){ { SEP_RECORD_CODE, flags, 0, time, 0, 0 }, theirs->start,
				   theirs->length };
	set_text(&code->head, code->name, theirs->name);
}

bool perf_record_convert(const struct perf_event_header *record, union record_space *out)
{
	switch (record->type) {
	case PERF_RECORD_KSYMBOL:
		convert_code((const void *)record, perf_record_time(record), &out->code);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		convert_task((const void *)record, perf_record_time(record), &out->task);
		return true;
	case PERF_RECORD_COMM:
		convert_comm((const void *)record, perf_record_time(record), &out->task);
		return true;
	case PERF_RECORD_MMAP2:
		convert_map((const void *)record, perf_record_time(record), &out->map);
		return true;
	default:
		return false;
	}
}

/* The fields of a sample, in perf's order; NULL for those that it lacks. */
struct fields {
	const uint64_t *address;
	const uint64_t *chain;		/* a count, and the entries */
	const uint64_t *branches;	/* likewise */
	const uint64_t *regs;		/* the ABI, and the registers */
	const uint64_t *stack;
	uint64_t stack_size;
	const uint64_t *weight, *source;
};

static struct fields find_fields(const struct perf_sample *theirs, uint64_t type)
{
	const uint64_t *at = theirs->rest;
	struct fields fields = {};

	if (type & PERF_SAMPLE_ADDR)
		fields.address = at++;
	if (type & PERF_SAMPLE_PERIOD)
		at++;
	if (type & PERF_SAMPLE_CALLCHAIN) {
		fields.chain = at;
		at += 1 + *at;
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		fields.branches = at;
		at += 1 + *at * sizeof(struct perf_branch_entry) / sizeof(*at);
	}
	if (type & PERF_SAMPLE_REGS_USER) {
		fields.regs = *at == PERF_SAMPLE_REGS_ABI_NONE ? NULL : at;
		at += 1 + (fields.regs ? __builtin_popcountll(PERF_USER_REGS) : 0);
	}
	if (type & PERF_SAMPLE_STACK_USER) {
		uint64_t room = *at++;

		fields.stack = at;
		at += room / sizeof(*at);
		fields.stack_size = room ? *at++ : 0;
	}
	if (type & PERF_SAMPLE_WEIGHT)
		fields.weight = at++;
	if (type & PERF_SAMPLE_DATA_SRC)
		fields.source = at;
	return fields;
}

/* Room for @size more bytes at the end of @sample. */
static void *extend(struct sep_sample *sample, size_t size)
{
	void *end = (char *)sample + sample->head.size;

	sample->head.size += (uint32_t)size;
	return end;
}

static void add_frame(struct sep_sample *sample, uint64_t address, bool user)
{
	if (sample->nr_kernel + sample->nr_user == SEP_MAX_FRAMES)
		return;
	*(uint64_t *)extend(sample, sizeof(address)) = address;
	*(user ? &sample->nr_user : &sample->nr_kernel) += 1;
}

/* perf's call chain begins with the sampled address itself. */
static void add_chain(struct sep_sample *sample, const uint64_t *chain,
		      const struct perf_layout *layout, bool has_scripts)
{
	bool in_kernel = sample->head.flags & SEP_SAMPLE_KERNEL, user = false;
	unsigned int seen = 0;

	for (uint64_t i = 1; i <= chain[0]; i++) {
		/* The user's part is last, and a false frame pointer can put any value in it. */
		if (chain[i] >= PERF_CONTEXT_MAX && !user)
			user = chain[i] == PERF_CONTEXT_USER;
		else if (user && (layout->calls ? sample->nr_user == in_kernel : has_scripts))
			return;
		else if (seen++ && (user || in_kernel))
			add_frame(sample, chain[i], user);
	}
	/* Beside a copy, the user's chain is only an aid to unwinding. */
	if (seen >= layout->max_stack && !(user && layout->sample_type & PERF_SAMPLE_STACK_USER))
		sample->head.flags |= SEP_SAMPLE_CUT;
}

/* The LBR has the address of each call. 1 is added, since frames are taken as return addresses. */
static void add_calls(struct sep_sample *sample, const uint64_t *branches,
		      const struct perf_layout *layout)
{
	const struct perf_branch_entry *entries = (const void *)(branches + 1);

	if (sample->head.flags & SEP_SAMPLE_KERNEL && !sample->nr_user)
		return;
	for (uint64_t i = 0; i < branches[0]; i++)
		add_frame(sample, entries[i].from + 1, true);
	if (branches[0] >= layout->most_calls)
		sample->head.flags |= SEP_SAMPLE_CUT;
}

static void add_branches(struct sep_sample *sample, const uint64_t *branches)
{
	const struct perf_branch_entry *entries = (const void *)(branches + 1);
	uint64_t count = MIN(branches[0], SEP_MAX_BRANCHES);
	struct sep_branches *list = extend(sample, sizeof(*list) + count * sizeof(list->jumps[0]));

	sample->head.flags |= SEP_SAMPLE_BRANCHES;
	list->count = count;
	for (uint64_t i = 0; i < count; i++)
		list->jumps[i] = (struct sep_jump){
			.from = entries[i].from,
			.to = entries[i].to,
			.flags = (entries[i].mispred ? SEP_JUMP_MISPREDICTED : 0) |
				 (entries[i].predicted ? SEP_JUMP_PREDICTED : 0),
			.cycles = entries[i].cycles,
		};
}

static void add_stack(struct sep_sample *sample, const struct fields *fields)
{
	uint32_t size = (uint32_t)fields->stack_size & ~7U;
	struct sep_user_stack *copy = extend(sample, sizeof(*copy) + size);

	sample->head.flags |= SEP_SAMPLE_STACK;
	perf_regs_convert(fields->regs + 1, copy);
	copy->flags = fields->regs[0] == PERF_SAMPLE_REGS_ABI_32 ? SEP_STACK_32BIT : 0;
	copy->size = size;
	if (size)
		memcpy(copy->data, fields->stack, size);
}

static void add_walked_frames(struct sep_sample *sample, const struct walk_record *walk)
{
	size_t count = MIN(walk->nr_frames, SEP_MAX_FRAMES - sample->nr_kernel);

	memcpy(extend(sample, count * sizeof(uint64_t)), walk->words, count * sizeof(uint64_t));
	sample->nr_user = (uint16_t)count;
	sample->head.flags |= walk->flags & SEP_SAMPLE_WALKED;
	sample->head.flags |= count < walk->nr_frames ? SEP_SAMPLE_CUT : walk->flags;
}

/* The frames of a runtime, the miss and the copy. */
static void add_rest_of_walk(struct sep_sample *sample, const struct walk_record *walk)
{
	const __u64 *rest = walk->words + walk->nr_frames;
	size_t size = sizeof(walk->size) + walk->size - (size_t)((char *)rest - (char *)walk);

	memcpy(extend(sample, size), rest, size);
	sample->head.flags |= walk->flags & SEP_SAMPLE_SCRIPTS;
}

void perf_sample_convert(const struct perf_sample *theirs, const struct perf_layout *layout,
			 const struct walk_record *walk, union record_space *out)
{
	unsigned int mode = theirs->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint16_t flags = mode == PERF_RECORD_MISC_USER ? 0 : SEP_SAMPLE_KERNEL;
	struct sep_sample *sample = &out->sample;
	struct fields fields;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		flags |= SEP_SAMPLE_GUEST;
	if (!theirs->pid)
		flags |= SEP_SAMPLE_IDLE;
	*sample = (struct sep_sample){
		.head = { SEP_RECORD_SAMPLE, flags, sizeof(*sample), theirs->time, theirs->pid,
			  theirs->tid },
		.ip = theirs->ip,
	};
	if (!theirs->pid)
		return;
	fields = find_fields(theirs, layout->sample_type);
	if (fields.chain)
		add_chain(sample, fields.chain, layout, walk && walk->flags & SEP_SAMPLE_SCRIPTS);
	if (layout->walked && !walk)
		sample->head.flags |= SEP_SAMPLE_CUT;
	else if (layout->walked)
		add_walked_frames(sample, walk);
	if (layout->calls && fields.branches)
		add_calls(sample, fields.branches, layout);
	else if (layout->calls)
		sample->head.flags |= SEP_SAMPLE_CUT;
	if (fields.address && fields.weight && fields.source) {
		sample->head.flags |= SEP_SAMPLE_ACCESS;
		*(struct sep_access *)extend(sample, sizeof(struct sep_access)) =
			(struct sep_access){ *fields.address, *fields.weight, *fields.source };
	}
	if (fields.branches && !layout->calls)
		add_branches(sample, fields.branches);
	/* After an NMI between a record and its sample, the record can be another event's. */
	if (walk && (layout->walked || walk->flags == SEP_SAMPLE_SCRIPTS))
		add_rest_of_walk(sample, walk);
	else if (fields.regs)
		add_stack(sample, &fields);
}

/* It is the last of the fields that we ask for. */
uint64_t perf_sample_cgroup(const struct perf_sample *theirs, const struct perf_layout *layout)
{
	if (!(layout->sample_type & PERF_SAMPLE_CGROUP))
		return 0;
	return ((const uint64_t *)theirs)[theirs->header.size / sizeof(uint64_t) - 1];
}

bool perf_waking_convert(const struct perf_waking *waking, const struct perf_sample *theirs,
			 struct sep_task *task)
{
	const uint32_t *size = (const uint32_t *)theirs->rest;
	const uint8_t *raw = (const uint8_t *)(size + 1);

	if (*size < waking->pid_offset + sizeof(task->head.tid))
		return false;
	*task = (struct sep_task){
		.head = { SEP_RECORD_WAKE, 0, sizeof(*task), theirs->time, 0, 0 },
	};
	memcpy(&task->head.tid, raw + waking->pid_offset, sizeof(task->head.tid));
	if (!(raw[FLAGS_OFFSET] & IN_INTERRUPT)) {
		task->parent_pid = theirs->pid;
		task->parent_tid = theirs->tid;
	}
	return true;
}
