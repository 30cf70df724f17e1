/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc tells of a process, for naming it to a person. */
#ifndef SEP_COLLECT_PROCESS_H
#define SEP_COLLECT_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

#define PROCESS_MAX_PARENTS 16

struct process_facts {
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

/* False if the process is gone or hidden. */
bool process_describe(pid_t pid, struct process_facts *facts);

/* 0 if there is none that we can see. */
pid_t process_parent(pid_t pid);
bool process_has_terminal(pid_t pid);
/* It only waits for its parent. */
bool process_has_ended(pid_t pid);

/* "pid 12 ('perf stat -a', user root)", safe for a terminal. To be freed. */
char *process_phrase(pid_t pid);

/* The user's name, or number. It lasts until the next call. */
const char *user_name(uid_t uid);

/* Calls @visit for each process in /proc. */
void process_walk(void (*visit)(pid_t pid, void *data), void *data);

/* Calls @visit with what each of the process's descriptors links to. False if we may not look. */
bool process_walk_files(pid_t pid, void (*visit)(const char *link, void *data), void *data);

/* Reads /proc/PID/NAME as read_text() does. */
int process_read(pid_t pid, const char *name, char *text, size_t size);

#endif
