// SPDX-License-Identifier: GPL-2.0
#include "loader/load.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "base/text.h"
#include "loader/boot.h"
#include "loader/diagnose.h"
#include "loader/dkms.h"
#include "loader/spawn.h"
#include "sys/host.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"

/* For a process that is exiting, and for a released collector that is finishing its file. */
#define TIMEOUT_NS		NSEC_PER_SEC
#define FORCED_TIMEOUT_NS	(10 * NSEC_PER_SEC)
#define FINISHING_NS		(120 * NSEC_PER_SEC)
#define RETRY_US		20000

char *driver_list_collections(int device)
{
	size_t count;
	struct sep_collection_info __autofree *all =
		sepdrv_list(device, SEP_IOC_COLLECTIONS, sizeof(*all), &count);
	char *list = NULL;

	for (size_t i = 0; i < count; i++) {
		char __autofree *what = xasprintf("a %s collection by ",
						  engine_name(all[i].engine));

		process_append_line(&list, what, (pid_t)all[i].pid);
	}
	return list;
}

static void release_collections(int device)
{
	size_t count;
	struct sep_collection_info __autofree *all =
		sepdrv_list(device, SEP_IOC_COLLECTIONS, sizeof(*all), &count);

	for (size_t i = 0; i < count; i++) {
		char __autofree *who = process_phrase((pid_t)all[i].pid);

		if (!ioctl(device, SEP_IOC_REVOKE, &(struct sep_revoke){ all[i].id }))
			fprintf(stderr, "Released the collection of %s.\n", who);
	}
}

/* A driver of another version cannot be asked; explain_pins() then names its users. */
static int clear_collections(bool force, struct error *err)
{
	struct sep_info info;
	int device = sepdrv_open(&info, err);
	char __autofree *list = NULL;

	if (device < 0)
		return 0;
	if (force)
		release_collections(device);
	list = driver_list_collections(device);
	close(device);
	if (!list)
		return 0;
	return error_set(err, STATUS_BUSY,
			 "the driver is in use:%s\nWait, end that with 'sep -stop', or release it and unload with 'sepreg -u -f'.",
			 list);
}

static void match_device(int fd, const char *link, void *found)
{
	(void)fd;
	if (!strcmp(link, SEP_DEVICE_PATH))
		*(bool *)found = true;
}

/* It has the device open or mapped. */
static bool pins_device(pid_t pid)
{
	PROC_LINES(maps, "/proc/%d/maps", pid);
	bool found = false;

	process_walk_files(pid, match_device, &found);
	while (!found && proc_lines_next(&maps))
		found = ends_with(maps.line, " " SEP_DEVICE_PATH);
	return found && pid != getpid();
}

static bool has_running_collector(void)
{
	struct pids __autofree processes = proc_list("/proc");
	struct process_info info;
	char comm[64];

	array_for_each(pid, &processes) {
		process_read(*pid, "comm", comm, sizeof(comm));
		if (!strcmp(comm, "sep") && pins_device(*pid) && process_describe(*pid, &info) &&
		    !info.stopped)
			return true;
	}
	return false;
}

/* A collector that was released still needs the driver to symbolize kernel addresses. */
static int remove_after_collectors(void)
{
	uint64_t deadline = monotonic_ns() + FINISHING_NS;
	bool finishing = true;
	int ret = -EAGAIN;

	while (ret == -EAGAIN && finishing && monotonic_ns() < deadline) {
		finishing = has_running_collector();
		usleep(10 * RETRY_US);
		ret = module_remove();
	}
	return ret;
}

static int explain_pins(struct error *err)
{
	struct pids __autofree processes = proc_list("/proc");
	char __autofree *list = NULL;

	array_for_each(pid, &processes)
		if (pins_device(*pid))
			process_append_line(&list, "", *pid);
	if (!list)
		return error_set(err, STATUS_BUSY,
				 "the driver stays loaded: a process that cannot be seen from here has its device open. Look for it on the host with 'fuser -v %s'.",
				 SEP_DEVICE_PATH);
	return error_set(err, STATUS_BUSY,
			 "the driver stays loaded, because " SEP_DEVICE_PATH " is still open in:%s\nEnd each of these (or continue one that is stopped), then try again.",
			 list);
}

/* With @force, running collections are released first. STATUS_BUSY if it stays in use. */
static int unload_driver(bool force, struct error *err)
{
	uint64_t deadline = monotonic_ns() + (force ? FORCED_TIMEOUT_NS : TIMEOUT_NS);
	int ret;

	if (clear_collections(force, err))
		return -1;
	while ((ret = module_remove()) == -EAGAIN && monotonic_ns() < deadline)
		usleep(RETRY_US);
	if (ret == -EAGAIN && force)
		ret = remove_after_collectors();
	log_debug("removing the module: %s", strerror(-ret));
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

int load_check_file(const struct module_file *file, struct error *err)
{
	struct error lacking;

	if (!diagnose_check_file(file, err) || !dkms_check(&lacking))
		return 0;
	return error_set(err, STATUS_DRIVER,
			 "%s %s\nThen run 'sepreg -i'. Until then sep runs driverless.", err->text,
			 lacking.text);
}

int load_obtain_file(void (*find)(struct module_file *file), struct module_file *file,
		     struct error *err)
{
	find(file);
	if (file->fit == MODULE_FITS || dkms_check(err))
		return load_check_file(file, err);

	fprintf(stderr, "Building the driver for Linux %s with DKMS.\n", host_kernel_release());
	if (dkms_install(err))
		return -1;
	find(file);
	if (diagnose_check_file(file, err))
		return error_set(err, STATUS_DRIVER,
				 "DKMS has finished, but %s Delete any such file, run 'depmod' and try again.",
				 err->text);
	return 0;
}

static bool supersedes(const struct module_file *file, const struct module_version *loaded)
{
	int order = strverscmp(file->version.number, loaded->number);

	return file->fit >= MODULE_UNSIGNED &&
	       (order > 0 || (!order && strcmp(file->version.checksum, loaded->checksum) != 0));
}

static bool should_stay(const struct module_version *loaded)
{
	struct module_file file;
	struct error lacking;

	module_find(&file);
	if (supersedes(&file, loaded))
		return false;
	return strverscmp(loaded->number, SEP_VERSION) >= 0 || dkms_check(&lacking);
}

static int insert(const struct module_file *file, struct error *err)
{
	char log[256];
	int ret = module_insert(file, log, sizeof(log));

	if (ret)
		return diagnose_explain(file, -ret, log, err);
	/* udev sets the new device's mode, and would undo a change that came before it. */
	if (!access("/run/udev/control", F_OK))
		program_run((const char *[]){ "udevadm", "settle", "--timeout=10", NULL });
	fprintf(stderr, "Loaded " MODULE_NAME " %s from %s.\n", file->version.number,
		quoted(file->path));
	return 0;
}

/* Loads the driver, replaces an idle older one, or keeps the loaded one, and says which. */
static int load_driver(struct error *err)
{
	struct module_version loaded;
	bool is_loaded = module_is_loaded(&loaded);
	struct module_file file;

	if (is_loaded && should_stay(&loaded)) {
		fprintf(stderr, MODULE_NAME " %s is loaded already.\n", loaded.number);
		return 0;
	}
	if (diagnose_check_privilege(err) || diagnose_check_kernel(err) ||
	    diagnose_check_lockdown(err) || load_obtain_file(module_find, &file, err))
		return -1;
	if (!is_loaded)
		return insert(&file, err);
	/* A working driver is not given up for one that is sure to be refused. */
	if (diagnose_check_signature(&file, err))
		return -1;
	if (unload_driver(false, err))
		return error_set(err, err->status, "cannot replace the loaded version %s with %s: %s",
				 quoted(loaded.number), quoted(file.version.number), err->text);
	fprintf(stderr, "Unloaded " MODULE_NAME " %s, which was idle, to replace it.\n",
		loaded.number);
	return insert(&file, err);
}

int driver_install(const char *group, const char *mode, struct error *err)
{
	struct access access;
	struct sep_info info;
	int device;

	if (boot_choose_access(&access, group, mode, err) || load_driver(err))
		return -1;
	device = sepdrv_open(&info, err);
	if (device < 0)
		return -1;
	close(device);
	if (access_apply(&access, err))
		return -1;
	fprintf(stderr, SEP_DEVICE_PATH " is %s.\n", access_phrase(&access));
	if (access.mode & 0077)
		fputs("Whoever can open it sees the addresses of every process and of the kernel.\n",
		      stderr);
	return 0;
}

int driver_uninstall(bool force, struct error *err)
{
	struct module_version loaded;

	if (!module_is_loaded(&loaded)) {
		fputs(MODULE_NAME " is not loaded.\n", stderr);
		return 0;
	}
	if (diagnose_check_privilege(err) || unload_driver(force, err))
		return -1;
	fprintf(stderr, "Unloaded " MODULE_NAME " %s.\n", loaded.number);
	return 0;
}
