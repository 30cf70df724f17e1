// SPDX-License-Identifier: GPL-2.0
#include "jit/jit.h"

#include <elf.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <unistd.h>

#include "jit/sites.h"

#define MAX_NOTICES 8

/* One program in one process. Most never get more than a time of birth. */
struct jit_process {
	uint32_t pid, parent_pid;
	uint64_t birth;			/* 0 if it is older than the collection */
	bool java;
	struct jit_sources *inherited;	/* of the nearest ancestor that had generated code */
	uint64_t fork_time;
	struct jit_sources *sources;
	struct jit_sites *sites;
};

struct jit {
	struct tb7_writer *writer;
	struct tasks *tasks;
	htab_t processes;
	struct intern generated;	/* the mappings of files that hold such code */
	struct jit_tsc origin;
	uid_t launched_uid;
	unsigned int nr_notices;
};

static hashval_t hash_process(const void *entry)
{
	return ((const struct jit_process *)entry)->pid;
}

static int equal_processes(const void *a, const void *b)
{
	return hash_process(a) == hash_process(b);
}

static void free_process(void *entry)
{
	struct jit_process *process = entry;

	jit_sites_free(process->sites);
	jit_sources_put(process->sources);
	jit_sources_put(process->inherited);
	free(process);
}

struct jit *jit_new(struct tb7_writer *writer, struct tasks *tasks)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));

	jit->writer = writer;
	jit->tasks = tasks;
	jit->processes = htab_create(64, hash_process, equal_processes, free_process);
	jit->origin = jit_tsc_read();
	intern_init(&jit->generated);
	return jit;
}

void jit_free(struct jit *jit)
{
	htab_delete(jit->processes);
	intern_free(&jit->generated);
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

/* A process that is already gone is taken to have lived where its nearest ancestor does. */
static void place_the_dead(struct jit *jit, const struct jit_process *process, uint64_t time,
			   struct place *place)
{
	struct place found = { .tmp = PLACE_OUR_TMP, .owners = { geteuid(), jit->launched_uid } };
	const struct jit_process *child = process;

	if (process->inherited) {
		place_inherit(place, process->pid, &process->inherited->place);
		return;
	}
	for (int i = 0; child && child->parent_pid && i < JIT_MAX_ANCESTORS; i++) {
		struct place parent;

		if (child->parent_pid == (uint32_t)getpid())
			break;
		if (place_probe(&parent, child->parent_pid, time, jit->tasks->files.fd_limit) &&
		    (parent.tmp != PLACE_NO_TMP || parent.nested)) {
			found = parent;
			break;
		}
		child = find_process(jit, child->parent_pid);
	}
	place_inherit(place, process->pid, &found);
	place_close(&found);
}

static struct jit_sources *sources_of(struct jit *jit, struct jit_process *process, uint64_t time)
{
	int fd_limit = jit->tasks->files.fd_limit;
	struct place place;

	if (process->sources)
		return process->sources;
	if (!place_probe(&place, process->pid, time, fd_limit) || place.tmp == PLACE_NO_TMP)
		place_the_dead(jit, process, time, &place);
	if (!process->birth && place.birth > JIT_FILE_CLOCK_NS)
		process->birth = place.birth - JIT_FILE_CLOCK_NS;
	else if (!process->birth)
		process->birth = MIN(time, jit->origin.time);
	process->sources = jit_sources_new(&place, process->birth, fd_limit);
	process->sources->parent = jit_sources_get(process->inherited);
	process->sources->fork_time = process->fork_time;
	return process->sources;
}

static void tell_troubles(struct jit *jit, const struct jit_process *process)
{
	static const char *const troubles[] = {
		[JIT_TORN] = "lacks what its writer still held in a buffer, so its later samples have no names. Let the program exit, or have it write an unbuffered perf map",
		[JIT_MALFORMED] = "is malformed, so the samples after its last good record have no names",
		[JIT_TOO_LARGE] = "is past sep's limits, so its later samples have no names",
		[JIT_NOT_A_FILE] = "was not read, as it is a link or no regular file. Remove it",
		[JIT_FOREIGN] = "was not read, as it belongs to another user. Remove it",
		[JIT_UNREADABLE] = "could not be opened. Check that it is still there, and its mode",
	};

	for (int i = 0; i < JIT_NR_TABLES && jit->nr_notices < MAX_NOTICES; i++) {
		enum jit_trouble trouble = jit_sources_trouble(process->sources, i);
		char *text;

		if (!trouble)
			continue;
		text = xasprintf("The %s of pid %u %s.", i == JIT_MAP ? "perf map" : "jitdump",
				 process->pid, troubles[trouble]);
		tb7_add(jit->writer, TB7_NOTICES, &(struct tb7_notice){ "jit_file", text });
		jit->nr_notices++;
		free(text);
	}
}

/* True if the process may have left a map behind. */
static bool end_process(struct jit *jit, uint32_t pid, uint64_t time, bool replaced)
{
	struct jit_process *process = find_process(jit, pid);
	bool generated = process && process->sources;

	if (generated)
		jit_sources_end(process->sources, time, replaced);
	if (generated && process->sites) {
		jit_sites_name(process->sites, time);
		tell_troubles(jit, process);
	}
	if (process)
		htab_remove_elt(jit->processes, process);
	return generated;
}

static void on_birth(struct jit *jit, const struct sep_task *task)
{
	const struct process *known = htab_find(jit->tasks->processes, &task->head.pid);
	bool forked = task->head.type == SEP_RECORD_FORK;
	bool strict = end_process(jit, task->head.pid, task->head.time, true);
	struct jit_process *process = get_process(jit, task->head.pid);
	const struct jit_process *parent = forked ? find_process(jit, task->parent_pid) : NULL;

	process->parent_pid = known ? known->parent_pid : 0;
	process->birth = task->head.time - (strict ? 0 : MIN(task->head.time, JIT_FILE_CLOCK_NS));
	if (!parent)
		return;
	process->java = parent->java;
	process->inherited = jit_sources_get(parent->sources ?: parent->inherited);
	process->fork_time = parent->sources ? task->head.time : parent->fork_time;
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

	return files_is_anonymous(path) || starts_with_any(path, names);
}

static bool is_shared_memory(const char *path)
{
	return starts_with_any(path, (const char *const[]){ "/memfd:", "/dev/shm/", NULL });
}

/* The process is looked at as soon as it shows signs of a JIT, while it is likely to be there. */
static void on_map(struct jit *jit, const struct sep_map *map)
{
	const char *name = basename(map->path);
	uint32_t pid = map->head.pid;

	if (is_anonymous(map->path) || is_shared_memory(map->path))
		sources_of(jit, get_process(jit, pid), map->head.time);
	else if (name[0] == 'j' && !fnmatch("jit-[0-9]*.dump*", name, 0))
		jit_sources_add_dump(sources_of(jit, get_process(jit, pid), map->head.time), map,
				     jit->origin);
	else if (!strcmp(name, "libjvm.so"))
		get_process(jit, pid)->java = true;
}

static void on_name(struct jit *jit, const struct sep_task *task)
{
	struct place place;

	if (task->parent_pid && task->parent_pid == (uint32_t)getpid() &&
	    place_probe(&place, task->head.pid, JIT_NEVER, 0))
		jit->launched_uid = place.owners[0];
}

void jit_note(struct jit *jit, const struct sep_record *record)
{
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
		on_birth(jit, task);
	} else if (record->type == SEP_RECORD_NAME) {
		on_name(jit, task);
	} else if (record->type == SEP_RECORD_EXIT) {
		known = htab_find(jit->tasks->processes, &record->pid);
		if (!known || known->ended)
			end_process(jit, record->pid, record->time, false);
	}
}

struct flush {
	struct jit *jit;
	uint64_t time;
	bool last;
};

static int flush_process(void **slot, void *context)
{
	const struct flush *flush = context;
	struct jit_process *process = *slot;

	if (!process->sites)
		return 1;
	jit_sites_name(process->sites, flush->time);
	if (flush->last)
		tell_troubles(flush->jit, process);
	return 1;
}

void jit_flush(struct jit *jit, bool last)
{
	htab_traverse(jit->processes, flush_process, &(struct flush){ jit, monotonic_ns(), last });
}

/* A file can hold generated code if it is no ELF file, and is memory or its process has a JIT. */
static bool is_generated_file(struct jit *jit, const struct process *process,
			      const struct mapping *mapping, uint64_t time)
{
	const struct mapped_file *file = mapping->file;
	bool memory = is_shared_memory(file->identity.path);
	struct jit_sources *sources;
	char magic[SELFMAG];

	if (file->kind != TB7_MODULE_FILE || (file->build_id && file->build_id[0]))
		return false;
	/* One that has been written to since it was mapped counts as not found. */
	if (file->fd < 0 ? file->stamp.size :
	    pread(file->fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return false;
	sources = sources_of(jit, get_process(jit, process->pid), time);
	jit_sources_poll(sources, time);
	return memory || sources->has_file;
}

static bool is_generated(struct jit *jit, struct process *process, struct mapping *mapping,
			 uint64_t time)
{
	uint64_t key = mapping->start ^ mapping->wall_time << 20;
	struct intern_slot *slot = intern_find(&jit->generated, key, process->row);

	if (slot->row)
		return true;
	space_announce(&process->space, &jit->tasks->files, mapping, process->pid, process->row);
	if (process->ended || !is_generated_file(jit, process, mapping, time))
		return false;
	mapping->module = 0;
	return intern_fill(&jit->generated, slot, (struct intern_slot){ key, process->row, 1 });
}

static struct jit_process *sampled_process(struct jit *jit, const struct process *process,
					   uint64_t time)
{
	struct jit_process *own = get_process(jit, process->pid);

	/* The pid has passed to another, and the records of that were lost. */
	if (own->sites && own->sites->process != process->row) {
		end_process(jit, process->pid, time, true);
		own = get_process(jit, process->pid);
	}
	if (!own->sites) {
		own->sites = jit_sites_new(jit->writer, sources_of(jit, own, time), process->row);
		jit_sites_name(own->sites, time);
	}
	return own;
}

uint32_t jit_locate(struct jit *jit, struct process *process, struct mapping *mapping,
		    uint64_t address, uint64_t time)
{
	const char *path = mapping->file->identity.path;
	bool anonymous = is_anonymous(path);
	struct jit_process *own;
	uint32_t location = 0;

	if (!process->ended && (anonymous || is_generated(jit, process, mapping, time))) {
		own = sampled_process(jit, process, time);
		if (anonymous && (own->java || own->sources->has_file ||
				  (own->inherited && own->inherited->has_file)))
			path = "[jit]";
		location = jit_sites_locate(own->sites, mapping, path, address, time);
	}
	if (!location && !mapping->module)
		space_announce(&process->space, &jit->tasks->files, mapping, process->pid,
			       process->row);
	return location;
}
