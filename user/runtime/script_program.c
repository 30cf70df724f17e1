// SPDX-License-Identifier: GPL-2.0
#include "runtime/script_program.h"

#include <errno.h>

#include "base/log.h"
#include "sys/procfs.h"

#define NO_RIGHTS \
	"you may not read its memory: that needs root, or the same user and a kernel.yama.ptrace_scope of 0"
#define SAME_KEY \
	"it cannot be told from another process, which has a different runtime at the same addresses"
#define NO_ROOM "too many programs with a runtime are running"

#define for_each_runtime(runtime, program)					\
	for (struct script_runtime *runtime = (program)->runtimes;		\
	     (runtime) < (program)->runtimes + NR_SCRIPT_PLACES; (runtime)++)

struct script_program *script_program_new(uint32_t id)
{
	struct script_program *program = xcalloc(1, sizeof(*program));

	program->references = 1;
	program->entry.id = id;
	for_each_runtime(runtime, program)
		runtime->fd = -1;
	return program;
}

void script_program_put(struct script_program *program, struct script_table *table)
{
	if (--program->references)
		return;
	if (program->key)
		script_table_remove(table, program->key);
	for_each_runtime(runtime, program) {
		if (runtime->state)
			runtime->ops->close(runtime->state);
		close_fd(&runtime->fd);
		free(runtime->reason);
		free(runtime->path);
	}
	free(program);
}

static void *layout_of(struct script_program *program, const struct script_runtime *runtime)
{
	return runtime == &program->runtimes[ON_HEAP] ? program->entry.heap_layout :
							program->entry.stack_layout;
}

static void refuse(struct script_program *program, const char *reason)
{
	for_each_runtime(runtime, program) {
		if (script_runtime_waits(runtime))
			runtime->reason = xstrdup(reason);
		close_fd(&runtime->fd);
	}
}

/* 0 if the process is gone or closed to us, or is still in its exec. */
static uint64_t read_key(pid_t pid)
{
	uint64_t start, end, stack;

	if (!process_start_addresses(pid, &start, &end, &stack))
		return 0;
	return SEP_SCRIPT_KEY(stack, start, end);
}

bool script_program_runs_in(const struct script_program *program, uint32_t pid)
{
	return !program->key || program->key == read_key((pid_t)pid);
}

static bool has_runtimes_of(const struct script_program *one, struct script_program *other)
{
	for_each_runtime(runtime, other) {
		const struct script_runtime *same = &one->runtimes[runtime - other->runtimes];

		if (runtime->ops && (same->ops != runtime->ops || same->file != runtime->file ||
				     same->bias != runtime->bias))
			return false;
	}
	return true;
}

/* A runtime may have generated code since long before. */
static void note_existing_code(struct script_runtime *runtime, void *layout, pid_t pid)
{
	PROC_LINES(lines, "/proc/%d/task/%d/maps", pid, process_living_thread(pid));
	struct proc_map map;

	while (proc_lines_next(&lines)) {
		if (proc_map_parse(&map, lines.line) && map.is_code)
			runtime->ops->note_code(runtime->state, map.start, map.end,
						!map.inode && !strstr(map.path, "[v"), layout);
	}
}

static void *open_state(struct script_program *program, struct script_runtime *runtime,
			struct process_memory *memory)
{
	bool on_heap = runtime == &program->runtimes[ON_HEAP];
	void *layout = layout_of(program, runtime);
	struct exports exports;

	memset(layout, 0, on_heap ? sizeof(program->entry.heap_layout) :
				    sizeof(program->entry.stack_layout));
	if (!exports_open(&exports, runtime->fd))
		return NULL;
	return runtime->ops->open(&(struct script_target){
		&exports, runtime->bias, runtime->path, memory }, layout, &runtime->reason);
}

static void open_runtime(struct script_program *program, struct script_runtime *runtime, pid_t pid,
			 struct process_memory *memory)
{
	bool on_heap = runtime == &program->runtimes[ON_HEAP];

	runtime->state = open_state(program, runtime, memory);
	if (!script_runtime_waits(runtime))
		close_fd(&runtime->fd);
	if (runtime->reason)
		log_debug("pid %d: %s cannot be read: %s", pid, runtime->path, runtime->reason);
	if (!runtime->state)
		return;
	log_debug("pid %d: reading %s, in %s", pid, runtime->ops->name, runtime->path);
	if (runtime->ops->note_code)
		note_existing_code(runtime, layout_of(program, runtime), pid);
	*(on_heap ? &program->entry.heap_runtime : &program->entry.stack_runtime) =
		runtime->ops->runtime;
}

static void publish(struct script_program *program, struct script_table *table, uint64_t key)
{
	if (!program->entry.heap_runtime && !program->entry.stack_runtime)
		return;
	if (script_table_set(table, key, program, &program->entry)) {
		program->key = key;
		return;
	}
	for_each_runtime(runtime, program) {
		if (runtime->state && !runtime->reason)
			runtime->reason = xstrdup(NO_ROOM);
	}
}

struct script_program *script_program_start(struct script_program *program,
					    struct script_table *table, uint32_t pid,
					    struct process_memory *memory)
{
	int __autoclose fd = memory_open((pid_t)pid);
	struct script_program *other;
	uint64_t key;

	/* The files of a process that has exited belong to root. */
	if (fd < 0 && (errno == EACCES || errno == EPERM) && !process_is_exiting((pid_t)pid))
		refuse(program, NO_RIGHTS);
	key = program->key ?: read_key((pid_t)pid);
	if (fd < 0 || !key)
		return program;
	other = script_table_find(table, key);
	if (other && other != program && has_runtimes_of(other, program)) {
		other->references++;
		script_program_put(program, table);
		return other;
	}
	if (other && other != program)
		refuse(program, SAME_KEY);
	for_each_runtime(runtime, program) {
		if (!script_runtime_waits(runtime))
			continue;
		memory_begin(memory, fd);
		open_runtime(program, runtime, (pid_t)pid, memory);
		if (runtime->state)
			publish(program, table, key);
	}
	return program;
}

void script_program_judge_files(struct script_program *program, struct process_memory *memory)
{
	for_each_runtime(runtime, program) {
		void *state;

		if (!script_runtime_waits(runtime))
			continue;
		memory_begin(memory, -1);
		state = open_state(program, runtime, memory);
		if (state)
			runtime->ops->close(state);
	}
}

void script_program_note_code(struct script_program *program, struct script_table *table,
			      uint64_t start, uint64_t end, bool is_generated)
{
	for_each_runtime(runtime, program) {
		if (program->key && runtime->state && runtime->ops->note_code &&
		    runtime->ops->note_code(runtime->state, start, end, is_generated,
					    layout_of(program, runtime)))
			script_table_set(table, program->key, program, &program->entry);
	}
}
