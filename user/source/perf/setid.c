// SPDX-License-Identifier: GPL-2.0
#include "source/perf/setid.h"

#include <unistd.h>

/* The longest that a task is expected to take from its EXEC to its first mapping. */
#define MAX_EXEC_NS NSEC_PER_SEC

static struct setid_exec *find_exec(struct setid_filter *filter, uint32_t tid)
{
	array_for_each(exec, &filter->execs)
		if (exec->latest.head.tid == tid)
			return exec;
	return NULL;
}

static void forget(struct setid_filter *filter, struct setid_exec *exec)
{
	*exec = filter->execs.items[--filter->execs.count];
}

static void release(struct setid_filter *filter, struct setid_exec *exec)
{
	if (exec->latest.head.type == SEP_RECORD_EXIT)
		filter->sink(filter->data, exec->cpu, &exec->latest.head);
	forget(filter, exec);
}

void setid_take(struct setid_filter *filter, unsigned int cpu, const struct sep_record *record)
{
	const struct sep_task *task = (const struct sep_task *)record;
	struct setid_exec *exec = find_exec(filter, record->tid);

	switch (record->type) {
	case SEP_RECORD_FORK:
	case SEP_RECORD_EXEC:
		if (exec)
			release(filter, exec);
		if (record->type == SEP_RECORD_EXEC)
			*array_push(&filter->execs) = (struct setid_exec){ cpu, record->time,
									   *task };
		break;
	case SEP_RECORD_EXIT:
		if (!exec)
			break;
		*exec = (struct setid_exec){ cpu, record->time, *task };
		return;
	case SEP_RECORD_MAP:
		if (exec)
			forget(filter, exec);
		break;
	case SEP_RECORD_LOST:
		/* The snapshot that follows shows which tasks are alive. */
		filter->execs.count = 0;
		break;
	default:
		break;
	}
	filter->sink(filter->data, cpu, record);
}

void setid_expire(struct setid_filter *filter, uint64_t time)
{
	for (size_t i = filter->execs.count; i--;) {
		struct setid_exec *exec = &filter->execs.items[i];
		const struct sep_record *head = &exec->latest.head;

		if (exec->seen_at + MAX_EXEC_NS >= time)
			continue;
		/* Only root gets the program's mappings, so others look whether it still runs. */
		if (time != UINT64_MAX && head->type == SEP_RECORD_EXIT &&
		    getpgid((pid_t)head->pid) >= 0)
			exec->seen_at = time;
		else
			release(filter, exec);
	}
}
