// SPDX-License-Identifier: GPL-2.0
#include "runtime/scripts.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "runtime/script_program.h"

/* A runtime has more code than this, and most files less, so those need not be opened. */
#define LEAST_CODE	(512U << 10)
#define MAX_NOTICES	8
#define FIRST_RETRY_NS	NSEC_PER_MSEC
/* A runtime that has not started by then gets a notice. */
#define PATIENCE_NS	(2 * NSEC_PER_SEC)
#define CREDIT_NS	((int64_t)(250 * NSEC_PER_MSEC))
/* With so many failures in a row, a process counts as garbled. */
#define MANY_FAILURES	64
#define MAX_OPEN_FAILURES 8

/* For work that may take CREDIT_NS, and after that a quarter of the time. */
struct credit {
	int64_t left;
	uint64_t time;
};

struct script_process {
	uint32_t pid;		/* first, for hash_id() */
	uint32_t serial;
	struct script_program *program;
	void *caches[NR_SCRIPT_PLACES];
	int fd;			/* of its memory; -1 until it is needed */
	bool is_gone;		/* it has exited, or runs another program */
	struct credit credit;	/* for naming its frames */
	unsigned int nr_failures;
	uint64_t retry_at;	/* while one of its runtimes waits */
};

struct scripts {
	const struct runtime_ops *const *runtimes;
	const char *reason;
	htab_t processes;
	uint32_t serial;
	uint64_t due;
	int fd_limit;
	bool has_published;
	struct credit failures;		/* of all processes together */
	struct idmap files;

	ARRAY(const struct script_ops *) runtime_of;	/* by number in @files */
	ARRAY(char *) notices;
	struct script_table table;
	struct process_memory memory;
};

struct scripts *scripts_new(const struct runtime_ops *const *runtimes,
			    struct sep_script_table *shared, const char *reason)
{
	struct scripts *scripts = xcalloc(1, sizeof(*scripts));

	scripts->runtimes = runtimes;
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

	*process = (struct script_process){ pid, ++scripts->serial, program, .fd = -1 };
	*htab_find_slot(scripts->processes, process, INSERT) = process;
	return process;
}

static void remove_process(struct scripts *scripts, struct script_process *process)
{
	htab_remove_elt(scripts->processes, process);
	for (int i = 0; i < NR_SCRIPT_PLACES; i++) {
		if (process->caches[i])
			process->program->runtimes[i].ops->free_cache(process->caches[i]);
	}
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
	idmap_free(&scripts->files);
	array_for_each(text, &scripts->notices)
		free(*text);
	free(scripts->notices.items);
	free(scripts->runtime_of.items);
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

static void explain(struct scripts *scripts, const struct machine *machine,
		    const struct script_process *process)
{
	const struct process *known = htab_find(machine->processes, &process->pid);

	for (int i = 0; known && known->row && i < NR_SCRIPT_PLACES; i++) {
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

	htab_for_each(process, scripts->processes)
		explain(scripts, machine, process);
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
							process->pid, &scripts->memory);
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

void scripts_poll(struct scripts *scripts, bool afresh)
{
	uint64_t now = scripts->due == NEVER ? 0 : monotonic_ns();

	if (scripts->table.shared)
		script_table_arm(&scripts->table, afresh);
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

static int open_file(const struct machine *machine, const struct mapping *mapping, uint32_t pid)
{
	const struct dso *dso = mapping->dso;

	return dso->fd >= 0 ? fcntl(dso->fd, F_DUPFD_CLOEXEC, 0) :
			      dsos_open(&machine->dsos, dso, binary_mapping_of(mapping, pid));
}

static const struct script_ops *recognize(const struct scripts *scripts, int fd)
{
	struct exports exports;

	if (!exports_open(&exports, fd))
		return NULL;
	for (const struct runtime_ops *const *ops = scripts->runtimes; *ops; ops++) {
		if ((*ops)->scripts && (*ops)->scripts->recognize(&exports))
			return (*ops)->scripts;
	}
	return NULL;
}

/* Sets @number to the file's, unless it cannot be opened. Each file is looked into once. */
static bool number_file(struct scripts *scripts, const struct machine *machine,
			const struct mapping *mapping, uint32_t pid, uint32_t *number)
{
	const struct binary_identity *file = &mapping->dso->identity;
	uint64_t device = pair_of(file->major << 20 ^ file->minor, file->generation);
	uint64_t inode = file->inode ^ (mapping->end - mapping->start) << 28;
	int __autoclose fd = -1;

	if (idmap_find(&scripts->files, device, inode, number))
		return true;
	/* A failure is slow, since every container is searched. */
	if (mapping->dso->nr_failures >= MAX_OPEN_FAILURES)
		return false;
	fd = open_file(machine, mapping, pid);
	mapping->dso->nr_failures += fd < 0;
	if (fd < 0)
		return false;
	*number = idmap_get(&scripts->files, device, inode);
	*array_push(&scripts->runtime_of) = recognize(scripts, fd);
	return true;
}

static uint8_t module_flags(const struct script_ops *ops, const char *path)
{
	for (const char *const *pattern = ops->files; *pattern; pattern++) {
		if (!fnmatch(*pattern, basename(path), 0))
			return TB7_MODULE_RUNTIME;
	}
	return TB7_MODULE_RUNTIME | TB7_MODULE_EMBEDS;
}

static void add_runtime(struct scripts *scripts, const struct machine *machine,
			const struct mapping *mapping, uint32_t pid, uint32_t file)
{
	const struct script_ops *ops = scripts->runtime_of.items[file];
	struct script_process *process = find_process(scripts, pid) ?:
		add_process(scripts, pid, script_program_new(scripts->serial + 1));
	struct script_runtime *runtime = &process->program->runtimes[script_place_of(ops->runtime)];
	struct exports exports;

	if (runtime->ops)
		return;
	*runtime = (struct script_runtime){
		ops, file, .seen_at = monotonic_ns(), .fd = -1,
		.path = xstrdup(mapping->dso->identity.path),
	};
	if (scripts->table.shared)
		runtime->fd = open_file(machine, mapping, pid);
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
	if (map->length < LEAST_CODE)
		return;
	scripts->fd_limit = machine->dsos.fd_limit;
	known = machine_process(machine, map->head.pid);
	mapping = known ? maps_find(&known->maps, map->start) : NULL;
	if (!mapping || mapping->dso->kind != TB7_MODULE_FILE ||
	    !number_file(scripts, machine, mapping, known->pid, &file) ||
	    !scripts->runtime_of.items[file])
		return;
	mapping->dso->flags = module_flags(scripts->runtime_of.items[file], map->path);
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

	if (exits)
		explain(scripts, machine, process);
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

struct script_process *scripts_sampled(struct scripts *scripts, uint32_t pid,
				       const struct sep_scripts *part)
{
	struct script_process *process = find_process(scripts, pid);

	if (scripts->table.shared)
		script_table_mark(&scripts->table, part);
	return process && process->program->entry.id == part->program ? process : NULL;
}

uint32_t script_process_serial(const struct script_process *process)
{
	return process->serial;
}

const struct script_ops *script_process_ops(const struct script_process *process,
					    enum sep_runtime runtime)
{
	const struct script_runtime *found = &process->program->runtimes[script_place_of(runtime)];

	return found->state && found->ops->runtime == runtime ? found->ops : NULL;
}

/* False if it is used up. */
static bool renew_credit(struct credit *credit, uint64_t now)
{
	credit->left = credit->time ? MIN(credit->left + (int64_t)(now - credit->time) / 4, CREDIT_NS) :
				      CREDIT_NS;
	credit->time = now;
	return credit->left >= 0;
}

/* By now the pid can be that of another program, whose memory must stay out of the result. */
static void open_memory(struct script_process *process)
{
	process->fd = memory_open((pid_t)process->pid);
	if (process->fd < 0 && errno == EMFILE)
		return;
	process->is_gone = process->fd < 0 || !script_program_runs_in(process->program, process->pid);
	if (process->is_gone)
		close_fd(&process->fd);
}

bool script_describe(struct scripts *scripts, struct script_process *process,
		     const struct sep_script_frame *frame, struct script_names *names)
{
	enum script_place place = script_place_of(frame->runtime);
	const struct script_runtime *runtime = &process->program->runtimes[place];
	uint64_t began = monotonic_ns();
	int64_t took;
	bool named;

	if (!renew_credit(&process->credit, began) ||
	    (!renew_credit(&scripts->failures, began) && process->nr_failures >= MANY_FAILURES))
		return false;
	if (process->fd < 0 && !process->is_gone)
		open_memory(process);
	memory_begin(&scripts->memory, process->fd);
	names->is_compiled = false;
	names->stub = NULL;
	names->count = 0;
	named = runtime->ops->describe(runtime->state, &process->caches[place], &scripts->memory,
				       frame, names);
	/* Half of the descriptors are left for files. */
	if (process->fd >= scripts->fd_limit / 2)
		close_fd(&process->fd);
	/* One delay counts for little, since we may just have been preempted. */
	took = MIN((int64_t)(monotonic_ns() - began), CREDIT_NS / 10);
	process->credit.left -= took;
	scripts->failures.left -= named ? 0 : took;
	process->nr_failures = named ? 0 : MIN(process->nr_failures + 1, MANY_FAILURES);
	return named;
}

void script_place(const struct script_process *process, struct sep_script_frame *frames,
		  size_t count, const struct native_frame *natives, size_t nr_natives)
{
	const struct script_runtime *runtime = &process->program->runtimes[ON_HEAP];

	if (runtime->state && runtime->ops->place)
		runtime->ops->place(runtime->state, frames, count, natives, nr_natives);
}
