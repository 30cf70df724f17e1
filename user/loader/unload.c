// SPDX-License-Identifier: GPL-2.0
#include "loader/unload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util.h"
#include "collect/device.h"
#include "collect/process.h"
#include "loader/module.h"

/* For a process that is exiting, and for a released collector that is finishing its file. */
#define PATIENCE_NS		NSEC_PER_SEC
#define FORCED_PATIENCE_NS	(10 * NSEC_PER_SEC)
#define FINISHING_NS		(120 * NSEC_PER_SEC)
#define RETRY_US		20000

static void add_line(char **list, const char *before, pid_t pid)
{
	char *who = process_phrase(pid);

	*list = reconcat(*list, *list ?: "", "\n  ", before, who, NULL);
	free(who);
}

char *unload_list_collections(int device)
{
	struct sep_collection_info *all;
	char *list = NULL;
	size_t count;

	all = device_list(device, SEP_IOC_COLLECTIONS, sizeof(*all), &count);
	for (size_t i = 0; i < count; i++) {
		char *what = xasprintf("a %s collection by ", engine_name(all[i].engine));

		add_line(&list, what, (pid_t)all[i].pid);
		free(what);
	}
	free(all);
	return list;
}

static void release_collections(int device)
{
	struct sep_collection_info *all;
	size_t count;

	all = device_list(device, SEP_IOC_COLLECTIONS, sizeof(*all), &count);
	for (size_t i = 0; i < count; i++) {
		struct sep_revoke revoke = { .id = all[i].id };
		char *who = process_phrase((pid_t)all[i].pid);

		if (!ioctl(device, SEP_IOC_REVOKE, &revoke))
			fprintf(stderr, "Released the collection of %s.\n", who);
		free(who);
	}
	free(all);
}

/* A driver of another version cannot be asked; its users are named as any that pin it. */
static int clear_collections(bool force, struct error *err)
{
	struct sep_info info;
	int device = device_open(&info, err);
	char *list;

	if (device < 0)
		return 0;
	if (force)
		release_collections(device);
	list = unload_list_collections(device);
	close(device);
	if (!list)
		return 0;
	error_set(err, STATUS_BUSY,
		  "the driver is in use:%s\nWait, end that with 'sep -stop', or release it and unload with 'sepreg -u -f'.",
		  list);
	free(list);
	return -1;
}

static void match_device(const char *link, void *found)
{
	if (!strcmp(link, SEP_DEVICE_PATH))
		*(bool *)found = true;
}

static bool maps_device(pid_t pid)
{
	char path[64], *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return false;
	while (!found && getline(&line, &size, maps) > 0)
		found = strstr(line, " " SEP_DEVICE_PATH "\n");
	free(line);
	fclose(maps);
	return found;
}

static bool pins_device(pid_t pid)
{
	bool found = false;

	process_walk_files(pid, match_device, &found);
	return pid != getpid() && (found || maps_device(pid));
}

static void add_if_pinning(pid_t pid, void *list)
{
	if (pins_device(pid))
		add_line(list, "", pid);
}

static void find_finishing(pid_t pid, void *found)
{
	struct process_facts facts;
	char comm[64];

	process_read(pid, "comm", comm, sizeof(comm));
	if (!strcmp(comm, "sep") && pins_device(pid) && process_describe(pid, &facts) &&
	    !facts.stopped)
		*(bool *)found = true;
}

/* A collector that was released still needs the driver for the kernel's names. */
static int remove_after_collectors(void)
{
	uint64_t deadline = monotonic_ns() + FINISHING_NS;
	bool finishing = true;
	int ret = -EAGAIN;

	while (ret == -EAGAIN && finishing && monotonic_ns() < deadline) {
		finishing = false;
		process_walk(find_finishing, &finishing);
		usleep(10 * RETRY_US);
		ret = module_remove();
	}
	return ret;
}

static int explain_pins(struct error *err)
{
	char *list = NULL;

	process_walk(add_if_pinning, &list);
	if (!list)
		return error_set(err, STATUS_BUSY,
				 "the driver stays loaded: a process that cannot be seen from here has its device open. Look for it on the host with 'fuser -v %s'.",
				 SEP_DEVICE_PATH);
	error_set(err, STATUS_BUSY,
		  "the driver stays loaded, because " SEP_DEVICE_PATH " is still open in:%s\nEnd each of these (or continue one that is stopped), then try again.",
		  list);
	free(list);
	return -1;
}

int unload_driver(bool force, struct error *err)
{
	uint64_t deadline = monotonic_ns() + (force ? FORCED_PATIENCE_NS : PATIENCE_NS);
	int ret;

	if (clear_collections(force, err))
		return -1;
	while ((ret = module_remove()) == -EAGAIN && monotonic_ns() < deadline)
		usleep(RETRY_US);
	if (ret == -EAGAIN && force)
		ret = remove_after_collectors();
	if (ret == -EAGAIN)
		return explain_pins(err);
	if (ret == -EPERM && read_number("/proc/sys/kernel/modules_disabled", 0))
		return error_set(err, STATUS_DENIED,
				 "modules are disabled (kernel.modules_disabled is 1), so the driver stays until the next boot. While idle it does not touch the PMU.");
	if (ret)
		return error_set(err, status_of_errno(-ret),
				 "the kernel did not unload the driver: %s. 'dmesg' may say why; a reboot removes it.",
				 strerror(-ret));
	return 0;
}
