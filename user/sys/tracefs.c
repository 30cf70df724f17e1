// SPDX-License-Identifier: GPL-2.0
#include "sys/tracefs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* A mount that no one else sees, and that goes with its last descriptor. */
static int mount_privately(void)
{
	int __autoclose context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

int tracefs_open(struct error *err)
{
	int events = open("/sys/kernel/tracing/events", FOLDER_FLAGS), errnum = errno;
	int __autoclose mount = events < 0 ? mount_privately() : -1;

	if (mount >= 0)
		events = openat(mount, "events", FOLDER_FLAGS);
	if (events >= 0)
		return events;
	if (errno == ENODEV || errno == ENOENT)
		return error_set(err, STATUS_FAILED,
				 "this kernel has no tracepoints. Boot one with CONFIG_EVENT_TRACING.");
	if (errnum == EACCES)
		return error_set(err, STATUS_DENIED,
				 "you may not read /sys/kernel/tracing. Use sudo, or have root open it to your group: 'mount -o remount,gid=%u,mode=750 /sys/kernel/tracing'.",
				 getgid());
	if (!geteuid())
		return error_set(err, STATUS_DENIED,
				 "tracefs is not mounted, and sep may not mount it here. In a container, pass it in (Docker: -v /sys/kernel/tracing:/sys/kernel/tracing:ro).");
	return error_set(err, STATUS_DENIED,
			 "tracefs is not mounted. Use sudo, or have root mount it for your group: 'mount -t tracefs -o gid=%u,mode=750 nodev /sys/kernel/tracing'.",
			 getgid());
}

static int is_folder(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && entry->d_name[0] != '.';
}

static void list_folders(int events, const char *path, const char *pattern,
			 struct tracepoints *found)
{
	struct dirent __autofree **entries = NULL;
	int count = scandirat(events, path, &entries, is_folder, alphasort);

	for (int i = 0; i < count; i++) {
		if (!fnmatch(pattern, entries[i]->d_name, FNM_CASEFOLD))
			*array_push(found) = xstrdup(entries[i]->d_name);
		free(entries[i]);
	}
}

void tracefs_list(int events, const char *subsystem, const char *event, struct tracepoints *found)
{
	struct tracepoints __cleanup(tracepoints_free) subsystems = {};

	list_folders(events, ".", subsystem, &subsystems);
	array_for_each(folder, &subsystems) {
		size_t first = found->count;

		/* Those are the formats of the tracers' own records. */
		if (strcmp(*folder, "ftrace") != 0)
			list_folders(events, *folder, event, found);
		for (size_t i = first; i < found->count; i++)
			found->items[i] =
				reconcat(found->items[i], *folder, ":", found->items[i], NULL);
	}
}

void tracepoints_free(struct tracepoints *list)
{
	array_for_each(name, list)
		free(*name);
	free(list->items);
}

int tracefs_read(int events, const char *name, const char *file, char *text, size_t size)
{
	int length = (int)strcspn(name, ":");
	char __autofree *path = xasprintf("/proc/self/fd/%d/%.*s/%s/%s", events, length, name,
					  name + length + 1, file);

	return read_text(path, text, size);
}
