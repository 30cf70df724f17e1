// SPDX-License-Identifier: GPL-2.0
#include "collect/process.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"

#define CONTAINER_ID_LENGTH	64
#define CONTAINER_ID_SHOWN	12

struct stat_line {
	char comm[64];
	char state;
	pid_t parent;
	bool has_terminal;
	unsigned long long start_ticks;
};

int process_read(pid_t pid, const char *name, char *text, size_t size)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return read_text(path, text, size);
}

static bool read_stat(pid_t pid, struct stat_line *line)
{
	char text[1024], *open, *field;

	if (process_read(pid, "stat", text, sizeof(text)) <= 0)
		return false;
	/* The name can hold anything, brackets too. */
	open = strchr(text, '(');
	field = strrchr(text, ')');
	if (!open || !field || strlen(field) < 4)
		return false;
	snprintf(line->comm, sizeof(line->comm), "%.*s", (int)(field - open - 1), open + 1);
	line->state = field[2];
	line->parent = (pid_t)strtol(field + 3, NULL, 10);
	for (int number = 2; field && number < 22; number++) {
		if (number == 7)
			line->has_terminal = strtol(field, NULL, 10) != 0;
		field = strchr(field + 1, ' ');
	}
	line->start_ticks = field ? strtoull(field, NULL, 10) : 0;
	return true;
}

pid_t process_parent(pid_t pid)
{
	struct stat_line line;

	return read_stat(pid, &line) ? line.parent : 0;
}

bool process_has_terminal(pid_t pid)
{
	struct stat_line line = {};

	return read_stat(pid, &line) && line.has_terminal;
}

/* A first thread that has left others running is a zombie too. */
bool process_has_ended(pid_t pid)
{
	char status[4096];

	process_read(pid, "status", status, sizeof(status));
	return strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
}

/* Docker, Podman and Kubernetes name a cgroup by the container's id; LXC and nspawn by name. */
static void find_container(const char *part, struct process_facts *facts)
{
	static const char *const prefixes[] = { "lxc.payload.", "machine-", "systemd-nspawn@" };

	for (const char *at = part; *at; at++)
		if (strspn(at, "0123456789abcdef") == CONTAINER_ID_LENGTH)
			snprintf(facts->container, sizeof(facts->container), "%.*s",
				 CONTAINER_ID_SHOWN, at);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *name = part + strlen(prefixes[i]);

		if (!strncmp(part, prefixes[i], strlen(prefixes[i])))
			snprintf(facts->container, sizeof(facts->container), "%.*s",
				 (int)strcspn(name, "."), name);
	}
}

static void read_cgroup(struct process_facts *facts)
{
	char text[8192], *rest = text;

	process_read(facts->pid, "cgroup", text, sizeof(text));
	for (char *part = strsep(&rest, "/\n"); part; part = strsep(&rest, "/\n")) {
		if (ends_with(part, ".service") || ends_with(part, ".scope"))
			snprintf(facts->unit, sizeof(facts->unit), "%.255s", part);
		find_container(part, facts);
	}
}

static void read_command(struct process_facts *facts, const char *comm)
{
	int length = process_read(facts->pid, "cmdline", facts->command, sizeof(facts->command));

	for (int i = 0; i < length - 1; i++)
		if (!facts->command[i])
			facts->command[i] = ' ';
	if (length <= 0)
		snprintf(facts->command, sizeof(facts->command), "%s", comm);
}

bool process_describe(pid_t pid, struct process_facts *facts)
{
	char status[2048], *uids;
	struct stat_line line;
	struct timespec up;

	memset(facts, 0, sizeof(*facts));
	facts->pid = pid;
	process_read(pid, "status", status, sizeof(status));
	uids = strstr(status, "\nUid:");
	if (!uids || !read_stat(pid, &line))
		return false;
	facts->uid = (uid_t)strtoul(uids + strlen("\nUid:"), NULL, 10);
	facts->stopped = line.state == 'T' || line.state == 't';
	clock_gettime(CLOCK_BOOTTIME, &up);
	facts->started = time(NULL) - up.tv_sec + (time_t)line.start_ticks / sysconf(_SC_CLK_TCK);
	read_command(facts, line.comm);
	read_cgroup(facts);

	while (line.parent > 0 && facts->nr_parents < PROCESS_MAX_PARENTS) {
		facts->parents[facts->nr_parents].pid = line.parent;
		if (!read_stat(line.parent, &line))
			break;
		memcpy(facts->parents[facts->nr_parents++].comm, line.comm, sizeof(line.comm));
	}
	return true;
}

const char *user_name(uid_t uid)
{
	const struct passwd *user = getpwuid(uid);
	static char name[64];

	if (user)
		snprintf(name, sizeof(name), "%s", user->pw_name);
	else
		snprintf(name, sizeof(name), "%u", uid);
	return name;
}

char *process_phrase(pid_t pid)
{
	struct process_facts facts;

	if (!pid)
		return xstrdup("a process outside this container");
	if (!process_describe(pid, &facts))
		return xasprintf("pid %d", pid);
	return xasprintf("pid %d (%s, user %s%s)", pid, quoted(facts.command), user_name(facts.uid),
			 facts.stopped ? ", stopped" : "");
}

void process_walk(void (*visit)(pid_t pid, void *data), void *data)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	uint64_t pid;

	if (!proc)
		return;
	while ((entry = readdir(proc)))
		if (parse_u64(entry->d_name, &pid))
			visit((pid_t)pid, data);
	closedir(proc);
}

bool process_walk_files(pid_t pid, void (*visit)(const char *link, void *data), void *data)
{
	const struct dirent *entry;
	char link[PATH_MAX];
	bool allowed = true;
	DIR *files;

	snprintf(link, sizeof(link), "/proc/%d/fd", pid);
	files = opendir(link);
	if (!files)
		return errno == ENOENT;
	while (allowed && (entry = readdir(files))) {
		ssize_t length = readlinkat(dirfd(files), entry->d_name, link, sizeof(link) - 1);

		if (length > 0) {
			link[length] = '\0';
			visit(link, data);
		}
		allowed = length > 0 || errno != EACCES;
	}
	closedir(files);
	return allowed;
}
