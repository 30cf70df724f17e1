// SPDX-License-Identifier: GPL-2.0
#include "collect/perfwake.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

#define FORMAT		"events/sched/sched_waking/format"
#define FLAGS_OFFSET	2
#define IN_INTERRUPT	0x58	/* the flags of hard and soft interrupts and of NMIs */

/* A mount that no one else sees, and that goes with the descriptor. */
static int mount_tracefs(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1;

	if (context < 0)
		return -1;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
	return mount;
}

static unsigned long number_after(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

struct perf_waking perf_waking_find(void)
{
	struct perf_waking waking;
	char format[4096], path[96];

	if (read_text("/sys/kernel/tracing/" FORMAT, format, sizeof(format)) < 0) {
		int mount = mount_tracefs();

		if (mount < 0)
			return (struct perf_waking){};
		snprintf(path, sizeof(path), "/proc/self/fd/%d/" FORMAT, mount);
		read_text(path, format, sizeof(format));
		close(mount);
	}
	waking.pid_offset = (unsigned int)number_after(strstr(format, "pid_t pid;"), "offset:");
	waking.id = waking.pid_offset ? number_after(format, "\nID:") : 0;
	return waking;
}

bool perf_waking_convert(const struct perf_waking *waking, const struct perf_sample *theirs,
			 struct sep_task *task)
{
	const uint32_t *size = (const uint32_t *)theirs->rest;
	const uint8_t *raw = (const uint8_t *)(size + 1);

	if (*size < waking->pid_offset + sizeof(task->head.tid))
		return false;
	*task = (struct sep_task){
		.head = { SEP_RECORD_WAKE, 0, sizeof(*task), theirs->time, 0, 0 },
	};
	memcpy(&task->head.tid, raw + waking->pid_offset, sizeof(task->head.tid));
	if (!(raw[FLAGS_OFFSET] & IN_INTERRUPT)) {
		task->parent_pid = theirs->pid;
		task->parent_tid = theirs->tid;
	}
	return true;
}
