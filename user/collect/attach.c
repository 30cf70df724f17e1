// SPDX-License-Identifier: GPL-2.0
#include "collect/attach.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/pidset.h"
#include "collect/process.h"

#define SEPARATORS	", \t\r\n"
#define MOST_SHOWN	10
/* Pids can be reused while /proc is read, so a chain of parents need not end. */
#define MOST_ANCESTORS	4096

static bool descends_from(pid_t pid, const struct pids *ancestors)
{
	for (int depth = 0; depth < MOST_ANCESTORS && (pid = process_parent(pid)); depth++)
		if (pids_have(ancestors, pid))
			return true;
	return false;
}

static void attach_to_roots(struct request *request)
{
	for (size_t i = 0; i < request->awaited.count; i++)
		if (!descends_from(request->awaited.items[i], &request->awaited))
			*array_push(&request->attached) = request->awaited.items[i];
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
		char *word = xstrndup(at, strcspn(at, SEPARATORS));
		pid_t pid = find_pid(word, err);

		at += strlen(word);
		free(word);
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

struct search {
	const char *name;
	struct pids *matches;
	pid_t own;	/* a match among the commands that have started us, or 0 */
};

/* Servers retitle their processes, as in "nginx: worker process". */
static bool is_title_of(const char *title, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(title, name, length) && (!title[length] || title[length] == ':');
}

/* Such as sudo or a shell. A daemon above us, such as sshd, is a target like any other. */
static bool has_started_us(pid_t pid)
{
	bool is_daemon = getsid(pid) == pid && getsid(0) != pid && !process_has_terminal(pid);

	return !is_daemon && descends_from(getpid(), &(struct pids){ &pid, 1, 1 });
}

static void match(pid_t pid, void *data)
{
	struct search *search = data;
	char comm[64], command[4096];

	process_read(pid, "comm", comm, sizeof(comm));
	process_read(pid, "cmdline", command, sizeof(command));
	if (pid == getpid() ||
	    (strcmp(comm, search->name) != 0 && strcmp(lbasename(command), search->name) != 0 &&
	     !is_title_of(command, search->name)) || process_has_ended(pid))
		return;
	if (!has_started_us(pid))
		*array_push(search->matches) = pid;
	else if (!search->own || descends_from(search->own, &(struct pids){ &pid, 1, 1 }))
		search->own = pid;
}

int attach_to_name(struct request *request, const char *name, struct error *err)
{
	struct search search = { name, &request->awaited, 0 };
	char *advice;

	if (*name)
		process_walk(match, &search);
	if (!request->awaited.count && search.own)
		*array_push(&request->awaited) = search.own;
	attach_to_roots(request);
	if (request->attached.count == 1)
		return 0;
	if (!request->attached.count)
		return error_set(err, STATUS_USAGE, "no process is named %s. 'ps -e' lists them.",
				 quoted(name));
	advice = attach_advice(request, &request->attached);
	/* A command that is cut short would take other processes. */
	if (strlen(advice) > sizeof(err->text) / 2 + sizeof(err->text) / 4)
		*strrchr(advice, '\n') = '\0';
	error_set(err, STATUS_USAGE,
		  "%zu unrelated processes are named %s. Choose with -target-pid:%s",
		  request->attached.count, quoted(name), advice);
	free(advice);
	return -1;
}

char *attach_advice(const struct request *request, const struct pids *pids)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		xmalloc_failed(0);
	for (size_t i = 0; i < pids->count && i < MOST_SHOWN; i++) {
		char *phrase = process_phrase(pids->items[i]);

		fprintf(out, "\n  %s", phrase);
		free(phrase);
	}
	if (pids->count > MOST_SHOWN)
		fprintf(out, "\n  and %zu more", pids->count - MOST_SHOWN);
	fprintf(out, "\nTo attach to %s: %s -start -target-pid ",
		pids->count == 1 ? "it" : "them all", request->invocation);
	for (size_t i = 0; i < pids->count; i++)
		fprintf(out, "%s%d", i ? "," : "", pids->items[i]);
	fclose(out);
	return text;
}

int attach_watch_open(struct attach_watch *watch, const struct pids *pids, struct error *err)
{
	if (pids->count > 1)
		raise_file_limit();
	for (size_t i = 0; i < pids->count; i++) {
		int fd = (int)syscall(SYS_pidfd_open, pids->items[i], 0);

		if (fd >= 0)
			*array_push(&watch->pidfds) = fd;
		else if (errno != ESRCH || (i + 1 == pids->count && !watch->pidfds.count))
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
	return watch->pidfds.count ? watch->pidfds.items[watch->pidfds.count - 1] : -1;
}

bool attach_watch_ended(struct attach_watch *watch)
{
	while (watch->pidfds.count &&
	       poll(&(struct pollfd){ attach_watch_fd(watch), POLLIN, 0 }, 1, 0) > 0)
		close(watch->pidfds.items[--watch->pidfds.count]);
	return !watch->pidfds.count;
}

void attach_watch_close(struct attach_watch *watch)
{
	while (watch->pidfds.count)
		close(watch->pidfds.items[--watch->pidfds.count]);
	free(watch->pidfds.items);
}
