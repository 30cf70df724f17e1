// SPDX-License-Identifier: GPL-2.0
/* Follows the processes that generate code, and symbolizes it from their perf maps and jitdumps. */
#include <elf.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/rowcache.h"
#include "runtime/jit_locations.h"
#include "runtime/runtime.h"
#include "sys/sandbox.h"

#define MAX_NOTICES 8

/* One program in one process. Most never get more than a start time. */
struct jit_process {
	uint32_t pid, parent_pid;	/* @pid is first, for hash_id() */
	uint64_t start_time;		/* 0 if it is older than the collection */
	struct jit_files *inherited;	/* of the nearest ancestor that had generated code */
	uint64_t fork_time;
	struct jit_files *files;
	struct jit_locations *locations;
};

struct jit {
	struct tb7_writer *writer;
	struct machine *machine;
	htab_t processes;
	struct rowcache generated;	/* the mappings of files that hold such code */
	struct x86_tsc origin;
	uid_t launched_uid;
	unsigned int nr_notices;
	struct code_keeper keeper;
};

static void free_process(void *entry)
{
	struct jit_process *process = entry;

	jit_locations_free(process->locations);
	jit_files_put(process->files);
	jit_files_put(process->inherited);
	free(process);
}

static void *jit_open(struct tb7_writer *writer, struct machine *machine)
{
	struct jit *jit = xmalloc(sizeof(*jit));

	*jit = (struct jit){ writer, machine, .origin = x86_tsc_read(), .keeper.writer = writer };
	jit->processes = htab_create(64, hash_id, equal_ids, free_process);
	rowcache_init(&jit->generated);
	return jit;
}

static void jit_free(void *state)
{
	struct jit *jit = state;

	log_debug("kept %zu bytes of code from perf maps and jitdumps", jit->keeper.written);
	htab_delete(jit->processes);
	rowcache_free(&jit->generated);
	free(jit);
}

static struct jit_process *find_process(struct jit *jit, uint32_t pid)
{
	return htab_find(jit->processes, &(struct jit_process){ .pid = pid });
}

static struct jit_process *get_process(struct jit *jit, uint32_t pid)
{
	struct jit_process key = { .pid = pid };
	void **slot = htab_find_slot(jit->processes, &key, INSERT);

	if (!*slot)
		*slot = xmemdup(&key, sizeof(key), sizeof(key));
	return *slot;
}

/* A process that is already gone is assumed to have had its nearest ancestor's namespaces. */
static void guess_paths(struct jit *jit, const struct jit_process *process, uint64_t time,
			struct ns_paths *paths)
{
	struct ns_paths found = { .tmp = NS_OUR_TMP, .owners = { geteuid(), jit->launched_uid } };
	const struct jit_process *child = process;

	if (process->inherited) {
		ns_paths_inherit(paths, process->pid, &process->inherited->paths);
		return;
	}
	for (int i = 0; child && child->parent_pid && i < JIT_MAX_ANCESTORS; i++) {
		struct ns_paths parent;

		if (child->parent_pid == (uint32_t)getpid())
			break;
		if (ns_paths_probe(&parent, child->parent_pid, time,
				   jit->machine->dsos.fd_limit) &&
		    (parent.tmp != NS_NO_TMP || parent.nested)) {
			found = parent;
			break;
		}
		child = find_process(jit, child->parent_pid);
	}
	ns_paths_inherit(paths, process->pid, &found);
	ns_paths_close(&found);
}

static struct jit_files *files_of(struct jit *jit, struct jit_process *process, uint64_t time)
{
	int fd_limit = jit->machine->dsos.fd_limit;
	struct ns_paths paths;

	if (process->files)
		return process->files;
	if (!ns_paths_probe(&paths, process->pid, time, fd_limit) || paths.tmp == NS_NO_TMP)
		guess_paths(jit, process, time, &paths);
	if (!process->start_time && paths.start_time > JIT_FILE_CLOCK_NS)
		process->start_time = paths.start_time - JIT_FILE_CLOCK_NS;
	else if (!process->start_time)
		process->start_time = MIN(time, jit->origin.time);
	process->files = jit_files_new(&paths, process->start_time, fd_limit);
	process->files->parent = jit_files_get(process->inherited);
	process->files->fork_time = process->fork_time;
	return process->files;
}

static void report_errors(struct jit *jit, const struct jit_process *process)
{
	static const char *const errors[] = {
		[JIT_TRUNCATED] =
			"lacks what its writer still held in a buffer, so its later samples have no names. Let the program exit, or have it write an unbuffered perf map",
		[JIT_MALFORMED] =
			"is malformed, so the samples after its last good record have no names",
		[JIT_TOO_LARGE] = "is past sep's limits, so its later samples have no names",
		[JIT_NOT_A_FILE] = "was not read, as it is a link or no regular file. Remove it",
		[JIT_FOREIGN] = "was not read, as it belongs to another user. Remove it",
		[JIT_UNREADABLE] =
			"could not be opened. Check that it is still there, and its mode",
	};

	for (int i = 0; i < JIT_NR_TABLES && jit->nr_notices < MAX_NOTICES; i++) {
		char __autofree *text = NULL;
		enum jit_error error = jit_files_error(process->files, i);

		if (!error)
			continue;
		text = xasprintf("The %s of pid %u %s.", i == JIT_MAP ? "perf map" : "jitdump",
				 process->pid, errors[error]);
		tb7_add(jit->writer, TB7_NOTICES, &(struct tb7_notice){ "jit_file", text });
		jit->nr_notices++;
	}
}

/* True if the process may have left a map behind. */
static bool end_process(struct jit *jit, uint32_t pid, uint64_t time, bool replaced)
{
	struct jit_process *process = find_process(jit, pid);
	bool generated = process && process->files;

	if (generated)
		jit_files_end(process->files, time, replaced);
	if (generated && process->locations) {
		jit_locations_symbolize(process->locations, time);
		report_errors(jit, process);
	}
	if (process)
		htab_remove_elt(jit->processes, process);
	return generated;
}

static void on_start(struct jit *jit, const struct sep_task *task)
{
	const struct process *known = htab_find(jit->machine->processes, &task->head.pid);
	bool forked = task->head.type == SEP_RECORD_FORK;
	bool strict = end_process(jit, task->head.pid, task->head.time, true);
	struct jit_process *process = get_process(jit, task->head.pid);
	const struct jit_process *parent = forked ? find_process(jit, task->parent_pid) : NULL;

	process->parent_pid = known ? known->parent_pid : 0;
	process->start_time = task->head.time -
			      (strict ? 0 : MIN(task->head.time, JIT_FILE_CLOCK_NS));
	if (!parent)
		return;
	process->inherited = jit_files_get(parent->files ?: parent->inherited);
	process->fork_time = parent->files ? task->head.time : parent->fork_time;
}

/* Each mapping comes here, and the second letter rules out most. */
static bool starts_with_any(const char *path, const char *const *prefixes)
{
	for (; path[0] && *prefixes; prefixes++) {
		if (path[1] == (*prefixes)[1] && !strncmp(path, *prefixes, strlen(*prefixes)))
			return true;
	}
	return false;
}

static bool is_anonymous(const char *path)
{
	static const char *const names[] = { "[anon", "[heap]", "[stack", NULL };

	return dsos_is_anonymous(path) || starts_with_any(path, names);
}

static bool is_shared_memory(const char *path)
{
	return starts_with_any(path, (const char *const[]){ "/memfd:", "/dev/shm/", NULL });
}

/* A process is probed at the first sign of a JIT, while it is likely to be still running. */
static void on_map(struct jit *jit, const struct sep_map *map)
{
	const char *name = basename(map->path);
	uint32_t pid = map->head.pid;

	if (is_anonymous(map->path) || is_shared_memory(map->path))
		files_of(jit, get_process(jit, pid), map->head.time);
	else if (name[0] == 'j' && !fnmatch("jit-[0-9]*.dump*", name, 0))
		jit_files_add_dump(files_of(jit, get_process(jit, pid), map->head.time), map,
				   jit->origin);
}

/* Our only lasting children are the launched program and the sandbox. */
static void on_name(struct jit *jit, const struct sep_task *task)
{
	struct ns_paths paths;

	if (task->parent_pid && task->parent_pid == (uint32_t)getpid() &&
	    strncmp(task->comm, SANDBOX_SERVER_NAME, sizeof(task->comm)) != 0 &&
	    ns_paths_probe(&paths, task->head.pid, NEVER, 0))
		jit->launched_uid = paths.owners[0];
}

static void jit_note(void *state, const struct sep_record *record)
{
	struct jit *jit = state;
	const struct sep_task *task = (const struct sep_task *)record;
	const struct sep_map *map = (const struct sep_map *)record;
	const struct process *known;

	if (!record->pid)
		return;
	if (record->type == SEP_RECORD_MAP) {
		if (record->size > sizeof(*map) && !(record->flags & SEP_MAP_DATA) &&
		    memchr(map->path, 0, record->size - sizeof(*map)))
			on_map(jit, map);
	} else if (record->size < offsetof(struct sep_task, cgroup)) {
		return;
	} else if (record->type == SEP_RECORD_EXEC ||
		   (record->type == SEP_RECORD_FORK && record->pid == record->tid)) {
		on_start(jit, task);
	} else if (record->type == SEP_RECORD_NAME) {
		on_name(jit, task);
	} else if (record->type == SEP_RECORD_EXIT) {
		known = htab_find(jit->machine->processes, &record->pid);
		if (!known || known->ended)
			end_process(jit, record->pid, record->time, false);
	}
}

static void jit_flush(void *state, bool last)
{
	struct jit *jit = state;
	struct jit_process *process;
	uint64_t time = monotonic_ns();

	htab_for_each(process, jit->processes) {
		if (!process->locations)
			continue;
		jit_locations_symbolize(process->locations, time);
		if (last)
			report_errors(jit, process);
	}
}

/* A file can hold generated code if it is no ELF file, and is memory or its process has a JIT. */
static bool is_generated_file(struct jit *jit, const struct process *process,
			      const struct mapping *mapping, uint64_t time)
{
	const struct dso *file = mapping->dso;
	bool memory = is_shared_memory(file->identity.path);
	struct jit_files *files;
	char magic[SELFMAG];

	if (file->kind != TB7_MODULE_FILE || (file->build_id && file->build_id[0]))
		return false;
	/* One that has been written to since it was mapped counts as not found. */
	if (file->fd < 0 ? file->stamp.size :
	    pread(file->fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return false;
	files = files_of(jit, get_process(jit, process->pid), time);
	jit_files_poll(files, time);
	return memory || files->has_file;
}

static bool is_generated(struct jit *jit, struct process *process, struct mapping *mapping,
			 uint64_t time)
{
	uint64_t key = mapping->start ^ mapping->wall_time << 20;
	struct rowcache_slot *slot = rowcache_find(&jit->generated, key, process->row);

	if (slot->row)
		return true;
	maps_add_rows(&process->maps, &jit->machine->dsos, mapping, process->pid, process->row);
	if (!is_generated_file(jit, process, mapping, time))
		return false;
	mapping->module = 0;
	return rowcache_fill(&jit->generated, slot, (struct rowcache_slot){ key, process->row, 1 });
}

static struct jit_process *sampled_process(struct jit *jit, const struct process *process,
					   uint64_t time)
{
	struct jit_process *own = get_process(jit, process->pid);

	/* The pid has passed to another, and the records of that were lost. */
	if (own->locations && own->locations->process != process->row) {
		end_process(jit, process->pid, time, true);
		own = get_process(jit, process->pid);
	}
	if (!own->locations) {
		struct jit_locations set = {
			jit->writer, files_of(jit, own, time), process->row,
			.bytes = { .keeper = &jit->keeper, .pid = process->pid } };

		own->locations = xmemdup(&set, sizeof(set), sizeof(set));
		jit_locations_symbolize(own->locations, time);
	}
	return own;
}

static uint32_t jit_locate(void *jit, struct process *process, struct mapping *mapping,
			   uint64_t address, uint64_t time)
{
	const char *path = mapping->dso->identity.path;
	bool anonymous = is_anonymous(path);
	struct jit_process *own;

	if (process->ended || (!anonymous && !is_generated(jit, process, mapping, time)))
		return 0;
	own = sampled_process(jit, process, time);
	if (anonymous && (own->files->has_file || (own->inherited && own->inherited->has_file)))
		path = "[jit]";
	return jit_locations_get(own->locations, mapping, path, address, time);
}

const struct runtime_ops jit_runtime = {
	.open = jit_open,
	.free = jit_free,
	.note = jit_note,
	.flush = jit_flush,
	.locate = jit_locate,
};
