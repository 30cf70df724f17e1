// SPDX-License-Identifier: GPL-2.0
#include "sys/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/varargs.h"

#define CONTAINER_ID_LENGTH	64
#define CONTAINER_ID_SHOWN	12
#define PF_EXITING	0x4
#define STAT_SIZE		1024
/* Pids can be reused while /proc is read, so a chain of parents need not end. */
#define MOST_ANCESTORS		4096
/* The inode numbers of the initial namespaces are fixed. */
#define INITIAL_USER_NAMESPACE	0xeffffffdU
#define INITIAL_PID_NAMESPACE	0xeffffffcU

int process_read(pid_t pid, const char *name, char *text, size_t size)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return read_text(path, text, size);
}

/* "" if there is none. The name before these fields can hold anything, brackets too. */
static const char *stat_field(const char *line, enum stat_field field)
{
	const char *at = strrchr(line, ')');

	for (unsigned int number = 2; at && number < field; number++)
		at = strchr(at + 1, ' ');
	return at ? at + 1 : "";
}

static uint64_t stat_number(const char *line, enum stat_field field)
{
	return strtoull(stat_field(line, field), NULL, 10);
}

static bool read_stat(pid_t pid, char line[STAT_SIZE])
{
	return process_read(pid, "stat", line, STAT_SIZE) > 0 && *stat_field(line, STAT_STATE);
}

static void copy_comm(const char *line, char *comm, size_t size)
{
	const char *start = line + strcspn(line, "(") + 1;

	snprintf(comm, size, "%.*s", (int)(strrchr(line, ')') - start), start);
}

uint64_t process_stat(pid_t pid, enum stat_field field)
{
	char line[STAT_SIZE];

	return read_stat(pid, line) ? stat_number(line, field) : 0;
}

static bool thread_is_exiting(pid_t tid)
{
	char line[STAT_SIZE];

	return !read_stat(tid, line) || stat_number(line, STAT_FLAGS) & PF_EXITING;
}

pid_t process_living_thread(pid_t pid)
{
	struct pids __autofree threads = {};

	if (!thread_is_exiting(pid))
		return pid;
	threads = process_threads(pid);
	array_for_each(tid, &threads) {
		if (!thread_is_exiting(*tid))
			return *tid;
	}
	return pid;
}

bool process_is_exiting(pid_t pid)
{
	return thread_is_exiting(process_living_thread(pid));
}

bool process_start_addresses(pid_t pid, uint64_t *code, uint64_t *code_end, uint64_t *stack)
{
	pid_t tid = process_living_thread(pid);
	char line[STAT_SIZE];

	/* An exec sets the end of the data just before the stack's final address. */
	if (!process_stat(tid, STAT_END_DATA) || !read_stat(tid, line))
		return false;
	*code = stat_number(line, STAT_START_CODE);
	*code_end = stat_number(line, STAT_END_CODE);
	*stack = stat_number(line, STAT_START_STACK);
	return *stack;
}

bool process_descends_from(pid_t pid, const struct pids *ancestors)
{
	for (int depth = 0; depth < MOST_ANCESTORS && (pid = process_parent(pid)); depth++)
		if (pids_have(ancestors, pid))
			return true;
	return false;
}

uint64_t process_cpu_time(pid_t pid)
{
	char line[STAT_SIZE];
	clockid_t clock;
	uint64_t ticks;

	if (!read_stat(pid, line) || clock_getcpuclockid(pid, &clock))
		return 0;
	ticks = stat_number(line, STAT_CHILDREN_USER) + stat_number(line, STAT_CHILDREN_SYSTEM);
	return clock_ns(clock) + ticks * (NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK));
}

static const char *read_thread_stat(pid_t pid, pid_t tid, char line[STAT_SIZE])
{
	char name[64];

	snprintf(name, sizeof(name), "task/%d/stat", tid);
	process_read(pid, name, line, STAT_SIZE);
	return line;
}

uint64_t thread_stat(pid_t pid, pid_t tid, enum stat_field field)
{
	char line[STAT_SIZE];

	return stat_number(read_thread_stat(pid, tid, line), field);
}

bool thread_is_busy(pid_t pid, pid_t tid)
{
	char line[STAT_SIZE];

	return strspn(stat_field(read_thread_stat(pid, tid, line), STAT_STATE), "RD");
}

static bool is_nested(const char *namespace, ino_t initial)
{
	struct stat status;

	return !stat(namespace, &status) && status.st_ino != initial;
}

bool in_nested_pid_namespace(void)
{
	return is_nested("/proc/self/ns/pid", INITIAL_PID_NAMESPACE);
}

bool in_nested_user_namespace(void)
{
	return is_nested("/proc/self/ns/user", INITIAL_USER_NAMESPACE);
}

/* A main thread that has exited while others run shows as a zombie too. */
bool process_has_ended(pid_t pid)
{
	char status[4096];

	process_read(pid, "status", status, sizeof(status));
	return strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
}

/* Docker, Podman and Kubernetes name a cgroup by the container's id; LXC and nspawn by name. */
static void find_container(const char *part, struct process_info *info)
{
	static const char *const prefixes[] = { "lxc.payload.", "machine-", "systemd-nspawn@" };

	for (const char *at = part; *at; at++)
		if (strspn(at, "0123456789abcdef") == CONTAINER_ID_LENGTH)
			snprintf(info->container, sizeof(info->container), "%.*s",
				 CONTAINER_ID_SHOWN, at);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *name = part + strlen(prefixes[i]);

		if (!strncmp(part, prefixes[i], strlen(prefixes[i])))
			snprintf(info->container, sizeof(info->container), "%.*s",
				 (int)strcspn(name, "."), name);
	}
}

static void read_cgroup(struct process_info *info)
{
	char text[8192], *rest = text;

	process_read(info->pid, "cgroup", text, sizeof(text));
	for (char *part = strsep(&rest, "/\n"); part; part = strsep(&rest, "/\n")) {
		if (ends_with(part, ".service") || ends_with(part, ".scope"))
			snprintf(info->unit, sizeof(info->unit), "%.255s", part);
		find_container(part, info);
	}
}

static bool hides_arguments;

void process_hide_arguments(void)
{
	hides_arguments = true;
}

static void read_command(struct process_info *info, const char *stat_line)
{
	int length = 0;

	if (!hides_arguments)
		length = process_read(info->pid, "cmdline", info->command, sizeof(info->command));
	for (int i = 0; i < length - 1; i++)
		if (!info->command[i])
			info->command[i] = ' ';
	if (length <= 0)
		copy_comm(stat_line, info->command, sizeof(info->command));
}

bool process_describe(pid_t pid, struct process_info *info)
{
	char status[2048], line[STAT_SIZE], *uids;

	memset(info, 0, sizeof(*info));
	info->pid = pid;
	process_read(pid, "status", status, sizeof(status));
	uids = strstr(status, "\nUid:");
	if (!uids || !read_stat(pid, line))
		return false;
	info->uid = (uid_t)strtoul(uids + strlen("\nUid:"), NULL, 10);
	info->stopped = strspn(stat_field(line, STAT_STATE), "Tt");
	info->started = time(NULL) - (time_t)(clock_ns(CLOCK_BOOTTIME) / NSEC_PER_SEC) +
			(time_t)stat_number(line, STAT_START_TICKS) / sysconf(_SC_CLK_TCK);
	read_command(info, line);
	read_cgroup(info);

	while (info->nr_parents < PROCESS_MAX_PARENTS) {
		pid = (pid_t)stat_number(line, STAT_PARENT);
		if (!pid || !read_stat(pid, line))
			break;
		info->parents[info->nr_parents].pid = pid;
		copy_comm(line, info->parents[info->nr_parents++].comm,
			  sizeof(info->parents->comm));
	}
	return true;
}

const char *user_name_in(char name[USER_NAME_SIZE], uid_t uid)
{
	const struct passwd *user = getpwuid(uid);

	if (user)
		snprintf(name, USER_NAME_SIZE, "%s", user->pw_name);
	else
		snprintf(name, USER_NAME_SIZE, "%u", uid);
	return name;
}

char *process_phrase(pid_t pid)
{
	struct process_info info;

	if (!pid)
		return xstrdup("a process outside this container");
	if (!process_describe(pid, &info))
		return xasprintf("pid %d", pid);
	return xasprintf("pid %d (%s, user %s%s)", pid, quoted(info.command), user_name(info.uid),
			 info.stopped ? ", stopped" : "");
}

void process_append_line(char **list, const char *before, pid_t pid)
{
	char __autofree *who = process_phrase(pid);

	text_append(list, "", "\n  %s%s", before, who);
}

struct proc_lines proc_lines(const char *format, ...)
{
	char __autofree *path = format_varargs(format);

	return (struct proc_lines){ .file = fopen(path, "re") };
}

bool proc_lines_next(struct proc_lines *lines)
{
	if (!lines->file || getline(&lines->line, &lines->size, lines->file) <= 0)
		return false;
	*strchrnul(lines->line, '\n') = '\0';
	return true;
}

void proc_lines_close(struct proc_lines *lines)
{
	free(lines->line);
	if (lines->file)
		fclose(lines->file);
}

struct pids proc_list(const char *folder)
{
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	struct pids numbers = {};
	uint64_t number;

	if (!entries)
		return numbers;
	while ((entry = readdir(entries)))
		if (parse_u64(entry->d_name, &number))
			*array_push(&numbers) = (pid_t)number;
	closedir(entries);
	return numbers;
}

struct pids process_threads(pid_t pid)
{
	char __autofree *folder = xasprintf("/proc/%d/task", pid);

	return proc_list(folder);
}

static void add_children(pid_t pid, pid_t tid, struct pids *processes)
{
	PROC_LINES(children, "/proc/%d/task/%d/children", pid, tid);
	char *at = proc_lines_next(&children) ? children.line : NULL;

	for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10));)
		*array_push(processes) = child;
}

void process_add_tree(pid_t pid, struct pids *processes)
{
	size_t next = processes->count;

	for (*array_push(processes) = pid; next < processes->count; next++) {
		struct pids __autofree threads = process_threads(processes->items[next]);

		array_for_each(tid, &threads)
			add_children(processes->items[next], *tid, processes);
	}
}

bool process_walk_files(pid_t pid, void (*visit)(int fd, const char *link, void *data), void *data)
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
			visit((int)strtol(entry->d_name, NULL, 10), link, data);
		}
		allowed = length > 0 || errno != EACCES;
	}
	closedir(files);
	return allowed;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
bool proc_map_parse(struct proc_map *map, char *line)
{
	char *at;

	map->start = strtoull(line, &at, 16);
	map->end = strtoull(at + 1, &at, 16);
	if (strlen(at) < sizeof(" rwxp"))
		return false;
	map->is_code = at[3] == 'x';
	map->offset = strtoull(at + strlen(" rwxp"), &at, 16);
	map->major = (uint32_t)strtoul(at, &at, 16);
	map->minor = (uint32_t)strtoul(at + 1, &at, 16);
	map->inode = strtoull(at, &at, 10);
	map->path = at + strspn(at, " ");
	/* The one character that the kernel escapes here. */
	for (char *escape = map->path; (escape = strstr(escape, "\\012")); escape++) {
		*escape = '\n';
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	}
	return true;
}
