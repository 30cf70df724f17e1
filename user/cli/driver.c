// SPDX-License-Identifier: GPL-2.0
#include "cli/driver.h"

#include <stdio.h>
#include <unistd.h>

#include "collect/device.h"
#include "loader/access.h"
#include "loader/boot.h"
#include "loader/load.h"
#include "loader/obstacle.h"
#include "loader/unload.h"

int command_install(const char *group, const char *mode, struct error *err)
{
	struct access access;
	struct sep_info info;
	int device;

	if (!access_read(&access))
		boot_read_access(&access);
	if (access_parse(&access, group, mode, err) || load_driver(err))
		return -1;
	device = device_open(&info, err);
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

int command_uninstall(bool force, struct error *err)
{
	struct module_version loaded;

	if (!module_is_loaded(&loaded)) {
		fputs(MODULE_NAME " is not loaded.\n", stderr);
		return 0;
	}
	if (obstacle_check_privilege(err) || unload_driver(force, err))
		return -1;
	fprintf(stderr, "Unloaded " MODULE_NAME " %s.\n", loaded.number);
	return 0;
}
