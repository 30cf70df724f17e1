// SPDX-License-Identifier: GPL-2.0
#include "collect/orphans.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "collect/process.h"

#define MOST_WALKS 10

struct walk {
	struct pids *children;
	bool saw_an_end;
};

/* Such as the child that saves a snapshot. */
static bool is_our_fork(pid_t pid)
{
	char ours[4096], theirs[sizeof(ours)];
	int length = process_read(getpid(), "cmdline", ours, sizeof(ours));

	return length > 0 && process_read(pid, "cmdline", theirs, sizeof(theirs)) == length &&
	       !memcmp(ours, theirs, (size_t)length);
}

static void note_child(pid_t pid, void *data)
{
	struct walk *walk = data;

	if (process_parent(pid) != getpid())
		return;
	if (process_has_ended(pid))
		walk->saw_an_end = true;
	else if (!is_our_fork(pid))
		*array_push(walk->children) = pid;
}

/* A child that ends during a walk hands us its own children, which the walk may have passed. */
static void list_children(struct pids *children)
{
	struct walk walk = { children, true };
	siginfo_t info;

	children->count = 0;
	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT))
		return;
	for (int i = 0; i < MOST_WALKS && walk.saw_an_end && !children->count; i++) {
		walk.saw_an_end = false;
		process_walk(note_child, &walk);
	}
}

void orphans_adopt(struct orphans *orphans)
{
	list_children(&orphans->strangers);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void orphans_list(const struct orphans *orphans, struct pids *found)
{
	size_t count = 0;

	list_children(found);
	for (size_t i = 0; i < found->count; i++)
		if (!pids_have(&orphans->strangers, found->items[i]))
			found->items[count++] = found->items[i];
	found->count = count;
}
