// SPDX-License-Identifier: GPL-2.0
#include "export/perf_replay.h"

#include <search.h>

#include "base/idmap.h"

#define PAGE		UINT64_C(4096)
#define FIRST_SCRIPT	(UINT64_C(1) << 56)
#define SCRIPT_SPACE	(UINT64_C(1) << 32)

/* What the reader has been told of a pid or tid. */
struct task {
	uint64_t birth;		/* identifies its process; 0 until it is forked */
	uint32_t process;
	const char *name;
	void *mappings;		/* a tsearch() tree of the current ones; none overlap */
};

struct replay {
	struct profile *profile;
	const struct replay_ops *ops;
	void *context;

	struct tb7_mapping *mappings;	/* by process, module and start */
	struct idmap tids;

	ARRAY(struct task) tasks;	/* by the number of the tid */
	uint64_t births;

	struct replay_sample sample;
	struct task *leader;

	struct idmap paths;

	ARRAY(uint64_t) biases;		/* by path, for @one_space */
};

const char *replay_module_name(const struct tb7_module *module)
{
	if (module->kind == TB7_MODULE_KERNEL)
		return "[kernel.kallsyms]";
	if (module->kind == TB7_MODULE_JIT || !strcmp(module->path, "[anon]"))
		return "//anon";
	return module->path[0] ? module->path : "[unknown]";
}

static int compare_starts(const void *left, const void *right)
{
	const struct tb7_mapping *a = left, *b = right;

	return compare_u64(a->process, b->process) ?: compare_u64(a->module, b->module) ?:
	       compare_u64(a->start, b->start);
}

static bool ends_before(const struct tb7_mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address - mapping->start >= mapping->length;
}

static int compare_overlap(const void *left, const void *right)
{
	const struct tb7_mapping *a = left, *b = right;

	return ends_before(b, a->start) - ends_before(a, b->start);
}

/* The row of mappings that holds the byte @wanted; without one, a mapping of just its page. */
static struct tb7_mapping mapping_of(const struct replay *replay, struct tb7_mapping wanted)
{
	size_t after = partition_point(i, replay->profile->mappings.count,
				       compare_starts(&replay->mappings[i], &wanted) <= 0);
	uint64_t within = wanted.start % PAGE;

	if (after) {
		const struct tb7_mapping *row = &replay->mappings[after - 1];

		if (row->process == wanted.process && row->module == wanted.module &&
		    !ends_before(row, wanted.start))
			return *row;
	}
	wanted.start -= within;
	wanted.offset -= within;
	wanted.length = PAGE;
	return wanted;
}

static void add_mapping(struct replay *replay, struct tb7_mapping row)
{
	struct tb7_mapping *mapping = xmemdup(&row, sizeof(row), sizeof(row)), **found;
	void **tree = &replay->leader->mappings;

	while ((found = tfind(mapping, tree, compare_overlap))) {
		struct tb7_mapping *replaced = *found;

		tdelete(replaced, tree, compare_overlap);
		free(replaced);
	}
	if (!tsearch(mapping, tree, compare_overlap))
		xmalloc_failed(sizeof(*mapping));
	replay->ops->map(replay->context, &replay->sample, mapping);
}

/* Emits a mapping, if need be, so that the reader finds the byte @wanted at @address. */
static void ensure_mapped(struct replay *replay, struct tb7_mapping wanted, uint64_t address)
{
	const struct tb7_mapping byte = { .start = address, .length = 1 };
	struct tb7_mapping **found = tfind(&byte, &replay->leader->mappings, compare_overlap);
	struct tb7_mapping mapping;

	if (found && (*found)->module == wanted.module)
		return;
	mapping = mapping_of(replay, wanted);
	mapping.start += address - wanted.start;
	add_mapping(replay, mapping);
}

static uint64_t first_bias(struct replay *replay, const char *path, uint64_t bias)
{
	uint32_t number = idmap_get_text(&replay->paths, path);

	if (number == replay->biases.count)
		*array_push(&replay->biases) = bias;
	return replay->biases.items[number];
}

static struct replay_frame script_frame(struct replay *replay, uint64_t location)
{
	const struct profile_location *where = &replay->profile->locations.items[location];
	uint32_t object = replay->profile->functions.items[where->function].object;
	struct tb7_mapping mapping = {
		replay->sample.thread->process, where->module,
		.start = FIRST_SCRIPT + object * SCRIPT_SPACE, .length = SCRIPT_SPACE,
	};

	if (!tfind(&mapping, &replay->leader->mappings, compare_overlap))
		add_mapping(replay, mapping);
	/* A reader may take 1 from a caller's address. */
	return (struct replay_frame){ mapping.start + replay_script_offset(where->function) + 1,
				      (uint32_t)location };
}

static struct replay_frame frame_of(struct replay *replay, uint64_t location, bool exact)
{
	const struct profile *profile = replay->profile;
	const struct profile_location *where = &profile->locations.items[location];
	const struct tb7_module *module = &profile->modules.items[where->module];
	uint32_t process = replay->sample.thread->process;
	uint64_t address = profile_address(profile, process, (uint32_t)location);
	struct tb7_mapping wanted = { process, where->module, address, 1, where->offset };

	if (module->kind == TB7_MODULE_SCRIPT)
		return script_frame(replay, location);
	/* A reader knows one kernel, so each host of a merge gets the addresses of the symbols. */
	if (module_in_kernel(module))
		address = module->base + where->offset;
	if (replay->ops->one_space && module->kind == TB7_MODULE_FILE)
		address = first_bias(replay, module->path, address - where->offset) + where->offset;
	if (module->kind != TB7_MODULE_UNKNOWN && module->kind != TB7_MODULE_GUEST &&
	    !module_in_kernel(module))
		ensure_mapped(replay, wanted, address);
	return (struct replay_frame){ address + !exact, (uint32_t)location };
}

static struct task *task_of(struct replay *replay, uint32_t tid)
{
	uint32_t number = idmap_get(&replay->tids, tid, 0);

	if (number == replay->tasks.count)
		*array_push(&replay->tasks) = (struct task){};
	return &replay->tasks.items[number];
}

static void set_name(struct replay *replay, struct task *task, uint32_t tid, const char *name)
{
	if (task->name != name && replay->ops->name)
		replay->ops->name(replay->context, &replay->sample, tid, name);
	task->name = name;
}

static void start_task(struct replay *replay, struct task *task, uint32_t tid, uint64_t birth)
{
	tdestroy(task->mappings, free);
	*task = (struct task){ .birth = birth };
	if (replay->ops->fork)
		replay->ops->fork(replay->context, &replay->sample, tid);
}

static void ensure_tasks(struct replay *replay)
{
	const struct replay_sample *sample = &replay->sample;
	uint32_t pid = (uint32_t)sample->process->pid, tid = sample->thread->tid;
	uint32_t process = sample->thread->process;
	struct task *leader, *task;

	array_reserve(&replay->tasks, 2);
	leader = task_of(replay, pid);
	task = task_of(replay, tid);
	if (!leader->birth || leader->process != process) {
		start_task(replay, leader, pid, ++replay->births);
		leader->process = process;
		if (task != leader)
			set_name(replay, leader, pid, sample->process->name);
	}
	if (task->birth != leader->birth)
		start_task(replay, task, tid, leader->birth);
	set_name(replay, task, tid, sample->thread->name);
	replay->leader = leader;
}

static void find_frames(struct replay *replay, const struct tb7_sample *row)
{
	const struct profile *profile = replay->profile;
	struct replay_sample *sample = &replay->sample;

	sample->frames.count = 0;
	*array_push(&sample->frames) = frame_of(replay, row->location, true);
	for (uint64_t at = row->frame; at && sample->frames.count < REPLAY_MAX_FRAMES;) {
		const struct profile_frame *frame = &profile->frames.items[at];

		*array_push(&sample->frames) = frame_of(replay, frame->location, frame->exact);
		at = frame->caller;
	}
	sample->branches.count = 0;
	for (uint64_t at = row->branch; at && sample->branches.count < REPLAY_MAX_BRANCHES;) {
		const struct profile_branch *branch = &profile->branches.items[at];
		struct replay_branch *taken = array_push(&sample->branches);

		taken->from = frame_of(replay, branch->from, true);
		taken->to = frame_of(replay, branch->to, true);
		taken->flags = branch->flags;
		taken->cycles = branch->cycles;
		at = branch->older;
	}
}

static void take_samples(void *context, const struct tb7_sample *rows, size_t count)
{
	struct replay *replay = context;
	const struct profile *profile = replay->profile;
	struct replay_sample *sample = &replay->sample;

	for (const struct tb7_sample *row = rows; row < rows + count; row++) {
		const struct tb7_event *event = &profile->events.items[row->event];

		sample->row = row;
		sample->thread = &profile->threads.items[row->thread];
		sample->process = &profile->processes.items[sample->thread->process];
		sample->time = row->time * profile->run.tick;
		sample->cpu = profile_knows_cpu(profile, row->cpu) ? (int32_t)row->cpu : -1;
		sample->period = sample_period(event, row);
		if (replay->ops->one_space)
			replay->leader = task_of(replay, 0);
		else
			ensure_tasks(replay);
		find_frames(replay, row);
		replay->ops->sample(replay->context, sample);
	}
}

int replay_run(struct profile *profile, const struct replay_ops *ops, void *context,
	       struct error *err)
{
	struct replay replay = { .profile = profile, .ops = ops, .context = context };
	size_t count = profile->mappings.count;
	int result;

	replay.mappings = xcalloc(count, sizeof(*replay.mappings));
	for (size_t i = 0; i < count; i++)
		replay.mappings[i] = profile->mappings.items[i];
	array_sort(replay.mappings, count, sizeof(*replay.mappings), compare_starts);

	result = ordered_each_sample(profile, take_samples, &replay, err);

	array_for_each(task, &replay.tasks)
		tdestroy(task->mappings, free);
	free(replay.tasks.items);
	idmap_free(&replay.tids);
	idmap_free(&replay.paths);
	free(replay.biases.items);
	free(replay.mappings);
	free(replay.sample.frames.items);
	free(replay.sample.branches.items);
	return result;
}
