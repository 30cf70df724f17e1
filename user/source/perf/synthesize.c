// SPDX-License-Identifier: GPL-2.0
#include "source/perf/synthesize.h"

#include "base/array.h"
#include "source/perf/decode.h"
#include "sys/cgroupfs.h"

static bool parse_map(char *line, enum synthesize_maps wanted, struct sep_map *map)
{
	struct proc_map parsed;

	if (!proc_map_parse(&parsed, line) || (!parsed.is_code && wanted != MAPS_ALL))
		return false;
	map->head.flags = parsed.is_code ? 0 : SEP_MAP_DATA;
	map->start = parsed.start;
	map->length = parsed.end - parsed.start;
	map->offset = parsed.offset;
	map->major = parsed.major;
	map->minor = parsed.minor;
	map->inode = parsed.inode;
	record_set_path(map, parsed.path);
	return true;
}

/* False if the list is empty, as that of a thread that has exited is. */
static bool add_maps(pid_t pid, pid_t tid, enum synthesize_maps wanted, record_sink_t *sink,
		     void *data)
{
	PROC_LINES(maps, "/proc/%d/task/%d/maps", pid, tid);
	union record_space space;
	bool any = false;

	while (proc_lines_next(&maps)) {
		any = true;
		space.map = (struct sep_map){
			.head = { SEP_RECORD_MAP, 0, 0, monotonic_ns(), (uint32_t)pid,
				  (uint32_t)tid },
		};
		if (parse_map(maps.line, wanted, &space.map))
			sink(data, 0, &space.head);
	}
	return any || !maps.file;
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

void synthesize_process(pid_t pid, enum synthesize_maps maps, record_sink_t *sink, void *data)
{
	uint64_t cgroup = cgroup_of_process(pid);
	pid_t parent = process_parent(pid);
	struct pids __autofree threads = process_threads(pid);

	array_for_each(tid, &threads) {
		add_name(pid, *tid, parent, cgroup, sink, data);
		/* The first thread may have exited and left the others running. */
		if (maps && add_maps(pid, *tid, maps, sink, data))
			maps = MAPS_NONE;
	}
}
