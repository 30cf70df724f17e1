// SPDX-License-Identifier: GPL-2.0
#include "runtime/scripts.h"

#include <malloc.h>
#include <sys/param.h>

#include "runtime/script_files.h"

#define MAX_NOTICES	8
#define FIRST_RETRY_NS	NSEC_PER_MSEC
/* A runtime that has not started by then gets a notice. */
#define PATIENCE_NS	(2 * NSEC_PER_SEC)
#define MAX_HEAP	(1U << 30)

struct scripts {
	const char *reason;
	htab_t processes;
	uint32_t serial;
	uint64_t due;
	bool has_published;
	struct script_files files;

	ARRAY(char *) notices;
	struct script_table table;
	struct script_reader reader;
};

struct scripts *scripts_new(const struct runtime_ops *const *runtimes,
			    struct sep_script_table *shared, const char *reason)
{
	struct scripts *scripts = xcalloc(1, sizeof(*scripts));

	scripts->files.runtimes = runtimes;
	scripts->reason = reason;
	scripts->processes = htab_create(64, hash_id, equal_ids, NULL);
	scripts->due = NEVER;
	scripts->table.shared = shared;
	if (shared)
		script_table_arm(&scripts->table, true);
	return scripts;
}

static struct script_process *find_process(const struct scripts *scripts, uint32_t pid)
{
	return htab_elements(scripts->processes) ? htab_find(scripts->processes, &pid) : NULL;
}

/* Takes a reference to @program. */
static struct script_process *add_process(struct scripts *scripts, uint32_t pid,
					  struct script_program *program)
{
	struct script_process *process = xmalloc(sizeof(*process));

	*process = (struct script_process){
		pid, ++scripts->serial, &scripts->reader, program, .fd = -1
	};
	*htab_find_slot(scripts->processes, process, INSERT) = process;
	return process;
}

static void remove_process(struct scripts *scripts, struct script_process *process)
{
	htab_remove_elt(scripts->processes, process);
	script_process_forget(process);
	script_program_put(process->program, &scripts->table);
	close_fd(&process->fd);
	free(process);
}

void scripts_free(struct scripts *scripts)
{
	struct script_process *process;

	if (!scripts)
		return;
	htab_for_each(process, scripts->processes) {
		/* The source may have unmapped the table. */
		process->program->key = 0;
		remove_process(scripts, process);
	}
	htab_delete(scripts->processes);
	script_files_free(&scripts->files);
	array_for_each(text, &scripts->notices)
		free(*text);
	free(scripts->notices.items);
	free(scripts);
}

static void add_notice(struct scripts *scripts, const struct script_ops *ops, const char *reason)
{
	char *text = xasprintf("%s shows only its native frames, because %s.", ops->name, reason);
	bool is_new = scripts->notices.count < MAX_NOTICES;

	array_for_each(other, &scripts->notices)
		is_new &= strcmp(*other, text) != 0;
	if (is_new)
		*array_push(&scripts->notices) = text;
	else
		free(text);
}

static bool was_sampled(const struct machine *machine, const struct script_process *process)
{
	const struct process *known = htab_find(machine->processes, &process->pid);

	return known && known->row;
}

static void explain(struct scripts *scripts, const struct script_process *process)
{
	for (int i = 0; i < NR_SCRIPT_PLACES; i++) {
		const struct script_runtime *runtime = &process->program->runtimes[i];

		if (runtime->reason)
			add_notice(scripts, runtime->ops, runtime->reason);
		else if (script_runtime_waits(runtime) &&
			 monotonic_ns() - runtime->seen_at > PATIENCE_NS)
			add_notice(scripts, runtime->ops, "its structures could not be found");
	}
}

void scripts_find_unread(struct scripts *scripts, const struct machine *machine)
{
	const struct script_process *process;

	htab_for_each(process, scripts->processes) {
		if (was_sampled(machine, process))
			explain(scripts, process);
	}
}

const char *scripts_notice(const struct scripts *scripts, size_t index)
{
	return index < scripts->notices.count ? scripts->notices.items[index] : NULL;
}

/* When the last of its runtimes that wait was seen, or 0. */
static uint64_t waiting_since(const struct script_program *program)
{
	uint64_t since = 0;

	for (int i = 0; i < NR_SCRIPT_PLACES; i++) {
		if (script_runtime_waits(&program->runtimes[i]))
			since = MAX(since, program->runtimes[i].seen_at);
	}
	return since;
}

static void try_to_start(struct scripts *scripts, struct script_process *process)
{
	uint64_t since, now;

	if (waiting_since(process->program))
		process->program = script_program_start(process->program, &scripts->table,
							process->pid, &scripts->reader.memory);
	since = waiting_since(process->program);
	now = since ? monotonic_ns() : 0;
	process->retry_at = since ? now + MAX(FIRST_RETRY_NS, (now - since) / 4) : 0;
	scripts->due = MIN(scripts->due, process->retry_at ?: NEVER);
}

static void retry(struct scripts *scripts, uint64_t now)
{
	struct script_process *process;

	scripts->due = NEVER;
	htab_for_each(process, scripts->processes) {
		if (process->retry_at > now)
			scripts->due = MIN(scripts->due, process->retry_at);
		else if (process->retry_at)
			try_to_start(scripts, process);
	}
}

/* Each process's caches are bounded, but anyone can fork. */
static void bound_memory(struct scripts *scripts)
{
	struct mallinfo2 heap = mallinfo2();
	struct script_process *process;

	scripts->reader.has_read = false;
	if (heap.uordblks + heap.hblkhd <= MAX_HEAP)
		return;
	htab_for_each(process, scripts->processes)
		script_process_forget(process);
}

void scripts_poll(struct scripts *scripts, bool afresh)
{
	uint64_t now = scripts->due == NEVER ? 0 : monotonic_ns();

	if (scripts->table.shared)
		script_table_arm(&scripts->table, afresh);
	if (afresh && scripts->reader.has_read)
		bound_memory(scripts);
	if (now >= scripts->due)
		retry(scripts, now);
	/* The driver begins to look at the table at the next drain. */
	if (!scripts->has_published && scripts->table.shared && scripts->table.shared->count) {
		scripts->has_published = true;
		scripts->due = 1;
	}
}

uint64_t scripts_due(const struct scripts *scripts)
{
	return scripts->due;
}

static void add_runtime(struct scripts *scripts, const struct machine *machine,
			const struct mapping *mapping, uint32_t pid, uint32_t file)
{
	const struct script_ops *ops = scripts->files.runtime_of.items[file];
	struct script_process *process = find_process(scripts, pid) ?:
		add_process(scripts, pid, script_program_new(scripts->serial + 1));
	struct script_runtime *runtime = &process->program->runtimes[script_place_of(ops->runtime)];
	uint64_t size = mapping->end - mapping->start;
	struct exports exports;

	/* V8 maps a part of its code a second time, and in a snapshot that can come first. */
	if (runtime->ops &&
	    (!script_runtime_waits(runtime) || runtime->ops != ops || size <= runtime->size))
		return;
	close_fd(&runtime->fd);
	free(runtime->path);
	*runtime = (struct script_runtime){
		ops, file, .size = size, .seen_at = monotonic_ns(), .fd = -1,
		.path = xstrdup(mapping->dso->identity.path),
	};
	if (scripts->table.shared)
		runtime->fd = script_file_open(machine, mapping, pid);
	if (!scripts->table.shared)
		runtime->reason = xstrdup(scripts->reason);
	else if (!exports_open(&exports, runtime->fd) ||
		 !exports_bias(&exports, mapping->start - mapping->bias, mapping->start,
			       &runtime->bias))
		runtime->reason = xstrdup("its file could not be read");
	try_to_start(scripts, process);
}

static void on_map(struct scripts *scripts, struct machine *machine, const struct sep_map *map)
{
	struct script_process *process = find_process(scripts, map->head.pid);
	const struct mapping *mapping;
	struct process *known;
	uint32_t file;

	if (process)
		script_program_note_code(process->program, &scripts->table, map->start,
					 map->start + map->length,
					 dsos_is_anonymous(map->path) ||
					 !strncmp(map->path, "[anon", strlen("[anon")));
	if (map->length < SCRIPT_LEAST_CODE)
		return;
	scripts->reader.fd_limit = machine->dsos.fd_limit;
	known = machine_process(machine, map->head.pid);
	mapping = known ? maps_find(&known->maps, map->start) : NULL;
	if (!mapping || !script_file_runtime(&scripts->files, machine, mapping, known->pid, &file))
		return;
	if (scripts->table.shared)
		script_table_watch(&scripts->table, map->inode);
	add_runtime(scripts, machine, mapping, known->pid, file);
}

static void on_fork(struct scripts *scripts, const struct sep_task *task)
{
	struct script_process *parent = find_process(scripts, task->parent_pid);

	if (!parent)
		return;
	parent->program->references++;
	try_to_start(scripts, add_process(scripts, task->head.pid, parent->program));
}

void scripts_note(struct scripts *scripts, struct machine *machine, const struct sep_record *record)
{
	bool forks = record->type == SEP_RECORD_FORK && record->pid == record->tid;
	struct script_process *process = find_process(scripts, record->pid);
	bool exits = process && record->type == SEP_RECORD_EXIT &&
		     !machine_process(machine, record->pid);

	if (exits && was_sampled(machine, process)) {
		script_program_judge_files(process->program, &scripts->reader.memory);
		explain(scripts, process);
	}
	if (process && (exits || forks || record->type == SEP_RECORD_EXEC))
		remove_process(scripts, process);
	if (forks)
		on_fork(scripts, (const struct sep_task *)record);
	else if (record->type == SEP_RECORD_MAP && record->pid)
		on_map(scripts, machine, (const struct sep_map *)record);
}

void scripts_renew(struct scripts *scripts, uint32_t pid)
{
	struct script_process *process = find_process(scripts, pid);

	if (process && (!process->program->key || !script_program_runs_in(process->program, pid)))
		remove_process(scripts, process);
}

const struct sep_script_program *scripts_program(const struct scripts *scripts, uint32_t pid)
{
	const struct script_process *process = find_process(scripts, pid);

	return process && process->program->key ? &process->program->entry : NULL;
}

struct script_process *scripts_sampled(struct scripts *scripts, uint32_t pid,
				       const struct sep_scripts *part)
{
	struct script_process *process = find_process(scripts, pid);

	if (scripts->table.shared)
		script_table_mark(&scripts->table, part);
	return process && process->program->entry.id == part->program ? process : NULL;
}
