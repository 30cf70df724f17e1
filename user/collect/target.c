// SPDX-License-Identifier: GPL-2.0
#include "collect/target.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/process.h"

#define MATCHES_SHOWN 10

void target_follow(struct target *target, pid_t pid)
{
	if (!target->members)
		target->members = xcalloc(1, sizeof(*target->members));
	pid_set_put(target->members, (uint32_t)pid, true);
}

bool target_accepts(struct target *target, const struct sep_record *record)
{
	const struct sep_task *task = (const void *)record;

	if (target->launcher && record->pid == target->launcher) {
		if (record->type == SEP_RECORD_SAMPLE || record->type == SEP_RECORD_RUN)
			return false;
		if (record->type == SEP_RECORD_EXEC)
			target->launcher = 0;
	}
	if (target->cgroup)
		return cgroup_filter_accepts(target->cgroup, record);
	if (!target->members || record->type == SEP_RECORD_CPU ||
	    record->type == SEP_RECORD_CODE || record->type == SEP_RECORD_WAKE)
		return true;

	/* A fork also tells us when a pid has passed to a stranger. */
	if (record->type == SEP_RECORD_FORK && record->pid == record->tid)
		pid_set_put(target->members, record->pid,
			    pid_set_has(target->members, task->parent_pid));
	else if (record->type == SEP_RECORD_NAME && pid_set_has(target->members, task->parent_pid))
		pid_set_put(target->members, record->pid, true);
	return pid_set_has(target->members, record->pid);
}

void target_free(struct target *target)
{
	free(target->members);
}

/* A first thread that has left others running is a zombie too. */
static bool has_ended(pid_t pid)
{
	char status[4096];

	process_read(pid, "status", status, sizeof(status));
	return strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
}

pid_t target_find_pid(const char *text, struct error *err)
{
	char status[1024], *tgid;
	uint64_t pid;

	if (!parse_u64(text, &pid) || !pid || pid >= PID_LIMIT)
		return error_set(err, STATUS_USAGE, "bad pid %s. -target-pid takes a process's number.",
				 quoted(text));
	process_read((pid_t)pid, "status", status, sizeof(status));
	tgid = strstr(status, "\nTgid:");
	if (!tgid)
		return error_set(err, STATUS_USAGE, "there is no process %s. 'ps -e' lists them.",
				 quoted(text));
	if (has_ended((pid_t)pid))
		return error_set(err, STATUS_USAGE,
				 "process %s has ended, and only waits for its parent. Name one that runs.",
				 quoted(text));
	return (pid_t)strtol(tgid + strlen("\nTgid:"), NULL, 10);
}

struct search {
	const char *name;
	unsigned int count;
	pid_t pid;
	char *listing;
};

static void match(pid_t pid, void *data)
{
	struct search *search = data;
	char comm[64], command[4096];

	process_read(pid, "comm", comm, sizeof(comm));
	process_read(pid, "cmdline", command, sizeof(command));
	if (pid == getpid() ||
	    (strcmp(comm, search->name) != 0 && strcmp(lbasename(command), search->name) != 0) ||
	    has_ended(pid))
		return;
	search->pid = pid;
	if (search->count++ < MATCHES_SHOWN) {
		char *phrase = process_phrase(pid);

		search->listing = reconcat(search->listing, search->listing, "\n  ", phrase, NULL);
		free(phrase);
	}
}

pid_t target_find_name(const char *name, struct error *err)
{
	struct search search = { .name = name, .listing = xstrdup("") };

	if (*name)
		process_walk(match, &search);
	if (!search.count)
		error_set(err, STATUS_USAGE, "no process is named %s. 'ps -e' lists them.",
			  quoted(name));
	else if (search.count > 1)
		error_set(err, STATUS_USAGE, "%u processes are named %s. Choose one with -target-pid:%s",
			  search.count, quoted(name), search.listing);
	free(search.listing);
	return search.count == 1 ? search.pid : -1;
}
