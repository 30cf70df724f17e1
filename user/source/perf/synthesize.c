// SPDX-License-Identifier: GPL-2.0
#include "collect/procsnap.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "collect/perfrecord.h"
#include "collect/process.h"
#include "profile/cgroups.h"

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_map(char *line, enum procsnap_maps wanted, struct sep_map *map)
{
	char *at;

	map->start = strtoull(line, &at, 16);
	map->length = strtoull(at + 1, &at, 16) - map->start;
	if (strlen(at) < sizeof(" rwxp") || (at[3] != 'x' && wanted != MAPS_ALL))
		return false;
	map->head.flags = at[3] == 'x' ? 0 : SEP_MAP_DATA;
	map->offset = strtoull(at + strlen(" rwxp"), &at, 16);
	map->major = (uint32_t)strtoul(at, &at, 16);
	map->minor = (uint32_t)strtoul(at + 1, &at, 16);
	map->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	/* The one character that the kernel escapes here. */
	for (char *escape = at; (escape = strstr(escape, "\\012")); escape++) {
		*escape = '\n';
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	}
	record_set_path(map, at);
	return true;
}

static bool add_maps(pid_t pid, pid_t tid, enum procsnap_maps wanted, record_sink_t *sink,
		     void *data)
{
	union record_space space;
	char path[64], *line = NULL;
	bool any = false;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
	maps = fopen(path, "re");
	if (!maps)
		return true;
	while (getline(&line, &size, maps) > 0) {
		any = true;
		space.map = (struct sep_map){
			.head = { SEP_RECORD_MAP, 0, 0, monotonic_ns(), (uint32_t)pid,
				  (uint32_t)tid },
		};
		if (parse_map(line, wanted, &space.map))
			sink(data, 0, &space.head);
	}
	free(line);
	fclose(maps);
	return any;
}

static void add_name(pid_t pid, pid_t tid, pid_t parent, uint64_t cgroup, record_sink_t *sink,
		     void *data)
{
	struct sep_task task = {
		.head = { SEP_RECORD_NAME, 0, sizeof(task), monotonic_ns(), (uint32_t)pid,
			  (uint32_t)tid },
		.parent_pid = (uint32_t)parent,
		.parent_tid = (uint32_t)parent,
		.cgroup = cgroup,
	};
	char name[64];

	snprintf(name, sizeof(name), "task/%d/comm", tid);
	if (process_read(pid, name, task.comm, sizeof(task.comm)) >= 0)
		sink(data, 0, &task.head);
}

void procsnap_threads(pid_t pid, struct pids *threads)
{
	const struct dirent *entry;
	char path[64];
	DIR *folder;
	uint64_t tid;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	folder = opendir(path);
	if (!folder)
		return;
	while ((entry = readdir(folder)))
		if (parse_u64(entry->d_name, &tid))
			*array_push(threads) = (pid_t)tid;
	closedir(folder);
}

void procsnap_process(pid_t pid, enum procsnap_maps maps, record_sink_t *sink, void *data)
{
	uint64_t cgroup = cgroup_of_process(pid);
	pid_t parent = process_parent(pid);
	struct pids threads = {};

	procsnap_threads(pid, &threads);
	for (size_t i = 0; i < threads.count; i++) {
		add_name(pid, threads.items[i], parent, cgroup, sink, data);
		/* The first thread may have exited and left the others running. */
		if (maps && add_maps(pid, threads.items[i], maps, sink, data))
			maps = MAPS_NONE;
	}
	free(threads.items);
}

static void add_children(pid_t pid, pid_t tid, struct pids *processes)
{
	char path[64], *word = NULL;
	size_t size = 0;
	FILE *children;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, tid);
	children = fopen(path, "re");
	if (!children)
		return;
	while (getdelim(&word, &size, ' ', children) > 0)
		*array_push(processes) = (pid_t)strtol(word, NULL, 10);
	free(word);
	fclose(children);
}

void procsnap_tree(pid_t pid, struct pids *processes)
{
	struct pids threads = {};
	size_t next = processes->count;

	for (*array_push(processes) = pid; next < processes->count; next++) {
		threads.count = 0;
		procsnap_threads(processes->items[next], &threads);
		for (size_t i = 0; i < threads.count; i++)
			add_children(processes->items[next], threads.items[i], processes);
	}
	free(threads.items);
}

/* A field of a "stat" file after the name, by its number in proc(5); "" if there is none. */
static const char *stat_field(const char *line, int number)
{
	const char *at = strrchr(line, ')');

	for (int field = 2; at && field < number; field++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

uint64_t procsnap_cpu_time(pid_t pid)
{
	enum { CHILDREN_USER = 16, CHILDREN_SYSTEM };
	struct timespec own;
	char line[1024];
	clockid_t clock;
	uint64_t ticks;

	if (process_read(pid, "stat", line, sizeof(line)) < 0 || clock_getcpuclockid(pid, &clock) ||
	    clock_gettime(clock, &own))
		return 0;
	ticks = strtoull(stat_field(line, CHILDREN_USER), NULL, 10) +
		strtoull(stat_field(line, CHILDREN_SYSTEM), NULL, 10);
	return (uint64_t)own.tv_sec * NSEC_PER_SEC + (uint64_t)own.tv_nsec +
	       ticks * (NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool procsnap_is_busy(pid_t pid, pid_t tid)
{
	enum { STATE = 3 };
	char name[64], line[1024];
	const char *state;

	snprintf(name, sizeof(name), "task/%d/stat", tid);
	process_read(pid, name, line, sizeof(line));
	state = stat_field(line, STATE);
	return *state == 'R' || *state == 'D';
}
