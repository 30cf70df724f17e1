/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc tells of processes and threads. */
#ifndef SEP_SYS_PROCFS_H
#define SEP_SYS_PROCFS_H

#include <stdio.h>
#include <sys/types.h>

#include "base/array.h"

#define PROCESS_MAX_PARENTS 16

/* Process or thread ids. A variable of this type can be __autofree. */
TAGGED_ARRAY(pids, pid_t);

static inline pid_t pids_first(const struct pids *pids)
{
	return pids->count ? pids->items[0] : 0;
}

static inline bool pids_have(const struct pids *pids, pid_t pid)
{
	for (size_t i = 0; i < pids->count; i++)
		if (pids->items[i] == pid)
			return true;
	return false;
}

struct process_info {
	pid_t pid;
	uid_t uid;
	bool stopped;
	time_t started;
	char command[512];
	char unit[256];		/* its systemd unit, or "" */
	char container[80];	/* its container's id or name, or "" */
	unsigned int nr_parents;
	struct {
		pid_t pid;
		char comm[64];
	} parents[PROCESS_MAX_PARENTS];
};

/* Fields of /proc/PID/stat, by their numbers in proc(5). */
enum stat_field {
	STAT_STATE = 3, STAT_PARENT = 4, STAT_TERMINAL = 7, STAT_FLAGS = 9, STAT_CHILDREN_USER = 16,
	STAT_CHILDREN_SYSTEM = 17, STAT_START_TICKS = 22, STAT_START_CODE = 26, STAT_END_CODE = 27,
	STAT_START_STACK = 28, STAT_CPU = 39, STAT_END_DATA = 46,
};

/* Reads /proc/PID/NAME as read_text() does. */
int process_read(pid_t pid, const char *name, char *text, size_t size);
/* 0 if the process is gone or hidden. */
uint64_t process_stat(pid_t pid, enum stat_field field);
uint64_t thread_stat(pid_t pid, pid_t tid, enum stat_field field);
/* False if the process is gone or hidden. */
bool process_describe(pid_t pid, struct process_info *info);
/* From now on a process's command is only its name, in every message here and in our children. */
void process_hide_arguments(void);

/* 0 if there is none that we can see. */
static inline pid_t process_parent(pid_t pid)
{
	return (pid_t)process_stat(pid, STAT_PARENT);
}

bool process_descends_from(pid_t pid, const struct pids *ancestors);
/* It is a zombie, and has no other threads. */
bool process_has_ended(pid_t pid);
/* It is gone, or has begun to exit. */
bool process_is_exiting(pid_t pid);
/* @pid, or if that thread has exited, another of its process. */
pid_t process_living_thread(pid_t pid);
/* Where its program's code and first stack are. False in an exec, or if they are hidden from us. */
bool process_start_addresses(pid_t pid, uint64_t *code, uint64_t *code_end, uint64_t *stack);
/* Its CPU time and that of the children that it has waited for; 0 if it is gone. */
uint64_t process_cpu_time(pid_t pid);
/* False if the thread sleeps interruptibly, is stopped or is gone. */
bool thread_is_busy(pid_t pid, pid_t tid);

/* Whether we are in another namespace of that kind than the kernel's initial one. */
bool in_nested_pid_namespace(void);
bool in_nested_user_namespace(void);

/* "pid 12 ('perf stat -a', user root)", safe for a terminal. To be freed. */
char *process_phrase(pid_t pid);
/* Appends a newline, an indent, @before and that phrase to *@list, as text_append() does. */
void process_append_line(char **list, const char *before, pid_t pid);

/* The user's name, or number. It lasts to the end of the block. */
#define USER_NAME_SIZE 64
#define user_name(uid) user_name_in((char[USER_NAME_SIZE]) {}, uid)
const char *user_name_in(char name[USER_NAME_SIZE], uid_t uid);

/* The entries of a folder that are numbers: "/proc" gives the processes. */
struct pids proc_list(const char *folder);
struct pids process_threads(pid_t pid);
/* Appends @pid and its descendants. */
void process_add_tree(pid_t pid, struct pids *processes);

/* Calls @visit with each descriptor of the process and its link. False if we may not look. */
bool process_walk_files(pid_t pid, void (*visit)(int fd, const char *link, void *data), void *data);

/* A file that is read by lines, and closed at the end of the block. */
struct proc_lines {
	FILE *file;	/* NULL if it cannot be opened; it then has no lines */
	char *line;	/* without its newline */
	size_t size;
};

#define PROC_LINES(name, ...) \
	struct proc_lines name __attribute__((cleanup(proc_lines_close))) = proc_lines(__VA_ARGS__)

__attribute__((format(printf, 1, 2))) struct proc_lines proc_lines(const char *format, ...);
bool proc_lines_next(struct proc_lines *lines);
void proc_lines_close(struct proc_lines *lines);

/* A line of /proc/PID/maps. */
struct proc_map {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	bool is_code;
	char *path;	/* a part of the line */
};

bool proc_map_parse(struct proc_map *map, char *line);

#endif
