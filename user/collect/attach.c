// SPDX-License-Identifier: GPL-2.0
#include "collect/attach.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/pidset.h"
#include "base/text.h"
#include "sys/procfs.h"

#define SEPARATORS	", \t\r\n"
#define MOST_SHOWN	10
#define ATTACH_MAX_PIDS	4096

static void attach_to_roots(struct request *request)
{
	array_for_each(pid, &request->awaited)
		if (!process_descends_from(*pid, &request->awaited))
			*array_push(&request->attached) = *pid;
}

/* A thread's id stands for its process. */
static pid_t find_pid(const char *text, struct error *err)
{
	char status[1024], *tgid;
	uint64_t pid;

	if (!parse_u64(text, &pid) || !pid || pid >= PID_LIMIT)
		return error_set(err, STATUS_USAGE,
				 "bad pid %s. -target-pid takes the numbers of processes, as in 812,815.",
				 quoted(text));
	process_read((pid_t)pid, "status", status, sizeof(status));
	tgid = strstr(status, "\nTgid:");
	if (!tgid)
		return error_set(err, STATUS_USAGE, "there is no process %s. 'ps -e' lists them.",
				 quoted(text));
	if (process_has_ended((pid_t)pid))
		return error_set(err, STATUS_USAGE,
				 "process %s has ended, and only waits for its parent. Name one that runs.",
				 quoted(text));
	return (pid_t)strtol(tgid + strlen("\nTgid:"), NULL, 10);
}

static int add_pids(struct pids *pids, const char *list, struct error *err)
{
	const char *at = list + strspn(list, SEPARATORS);

	if (!*at)
		return find_pid(list, err);
	for (; *at; at += strspn(at, SEPARATORS)) {
		char __autofree *word = xstrndup(at, strcspn(at, SEPARATORS));
		pid_t pid = find_pid(word, err);

		at += strlen(word);
		if (pid < 0)
			return -1;
		if (!pids_have(pids, pid))
			*array_push(pids) = pid;
		if (pids->count > ATTACH_MAX_PIDS)
			return error_set(err, STATUS_USAGE,
					 "-target-pid takes at most %d processes. Name their parent, or their -cgroup.",
					 ATTACH_MAX_PIDS);
	}
	return 0;
}

int attach_to_pids(struct request *request, const char *const *lists, struct error *err)
{
	for (; *lists; lists++)
		if (add_pids(&request->awaited, *lists, err))
			return -1;
	attach_to_roots(request);
	return 0;
}

/* Servers retitle their processes, as in "nginx: worker process". */
static bool is_title_of(const char *title, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(title, name, length) && (!title[length] || title[length] == ':');
}

/* Such as sudo or a shell. A daemon above us, such as sshd, is a target like any other. */
static bool has_started_us(pid_t pid)
{
	bool is_daemon = getsid(pid) == pid && getsid(0) != pid &&
			 !process_stat(pid, STAT_TERMINAL);

	return !is_daemon && process_descends_from(getpid(), &(struct pids){ &pid, 1, 1 });
}

static bool is_named(pid_t pid, const char *name)
{
	char comm[64], command[4096];

	process_read(pid, "comm", comm, sizeof(comm));
	process_read(pid, "cmdline", command, sizeof(command));
	return !strcmp(comm, name) || !strcmp(lbasename(command), name) ||
	       is_title_of(command, name);
}

int attach_to_name(struct request *request, const char *name, struct error *err)
{
	struct pids __autofree processes = proc_list("/proc");
	char __autofree *advice = NULL;
	pid_t own = 0;	/* the outermost match among the commands that have started us */

	array_for_each(pid, &processes) {
		if (!*name || *pid == getpid() || !is_named(*pid, name) || process_has_ended(*pid))
			continue;
		if (!has_started_us(*pid))
			*array_push(&request->awaited) = *pid;
		else if (!own || process_descends_from(own, &(struct pids){ pid, 1, 1 }))
			own = *pid;
	}
	if (!request->awaited.count && own)
		*array_push(&request->awaited) = own;
	attach_to_roots(request);
	if (request->attached.count == 1)
		return 0;
	if (!request->attached.count)
		return error_set(err, STATUS_USAGE, "no process is named %s. 'ps -e' lists them.",
				 quoted(name));
	advice = attach_advice(request, &request->attached);
	/* The command is dropped if it may not fit: cut short, it would name other pids. */
	if (strlen(advice) > sizeof(err->text) / 2 + sizeof(err->text) / 4)
		*strrchr(advice, '\n') = '\0';
	return error_set(err, STATUS_USAGE,
			 "%zu unrelated processes are named %s. Choose with -target-pid:%s",
			 request->attached.count, quoted(name), advice);
}

char *attach_advice(const struct request *request, const struct pids *pids)
{
	char *text = NULL;

	for (size_t i = 0; i < pids->count && i < MOST_SHOWN; i++)
		process_append_line(&text, "", pids->items[i]);
	if (pids->count > MOST_SHOWN)
		text_append(&text, "", "\n  and %zu more", pids->count - MOST_SHOWN);
	text_append(&text, "", "\nTo attach to %s: %s -start -target-pid ",
		    pids->count == 1 ? "it" : "them all", request->invocation);
	for (size_t i = 0; i < pids->count; i++)
		text_append(&text, i ? "," : "", "%d", pids->items[i]);
	return text;
}

int attach_watch_open(struct attach_watch *watch, const struct pids *pids, struct error *err)
{
	if (pids->count > 1)
		raise_file_limit();
	for (size_t i = 0; i < pids->count; i++) {
		int fd = (int)syscall(SYS_pidfd_open, pids->items[i], 0);

		if (fd >= 0)
			*array_push(watch) = fd;
		else if (errno != ESRCH || (i + 1 == pids->count && !watch->count))
			return error_set(err, STATUS_FAILED, "cannot follow pid %d: %s. %s",
					 pids->items[i], strerror(errno),
					 errno == EMFILE ? "Raise 'ulimit -Hn'." :
							   "Check that it still runs.");
	}
	return 0;
}

/* All have to end, so it is enough to wait for one at a time. */
int attach_watch_fd(const struct attach_watch *watch)
{
	return watch->count ? watch->items[watch->count - 1] : -1;
}

bool attach_watch_ended(struct attach_watch *watch)
{
	while (watch->count &&
	       poll(&(struct pollfd){ attach_watch_fd(watch), POLLIN, 0 }, 1, 0) > 0)
		close(watch->items[--watch->count]);
	return !watch->count;
}

void attach_watch_close(struct attach_watch *watch)
{
	array_for_each(fd, watch)
		close(*fd);
	free(watch->items);
}
