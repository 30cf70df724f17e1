// SPDX-License-Identifier: GPL-2.0
#include "loader/load.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "loader/dkms.h"
#include "loader/machine.h"
#include "loader/obstacle.h"
#include "loader/program.h"
#include "loader/unload.h"

int load_check_file(const struct module_file *file, struct error *err)
{
	struct error lacking;

	if (!obstacle_check_file(file, err) || !dkms_check(&lacking))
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

	fprintf(stderr, "Building the driver for Linux %s with DKMS.\n", machine_release());
	if (dkms_install(err))
		return -1;
	find(file);
	if (obstacle_check_file(file, err))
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
		return obstacle_explain(file, -ret, log, err);
	/* udev sets the new device's mode, and would undo a change that came before it. */
	if (!access("/run/udev/control", F_OK))
		program_run((const char *[]){ "udevadm", "settle", "--timeout=10", NULL });
	fprintf(stderr, "Loaded " MODULE_NAME " %s from %s.\n", file->version.number,
		quoted(file->path));
	return 0;
}

static int make_way(const struct module_version *loaded, const struct module_file *file,
		    struct error *err)
{
	if (unload_driver(false, err))
		return error_set(err, err->status, "cannot replace the loaded version %s with %s: %s",
				 quoted(loaded->number), quoted(file->version.number), err->text);
	fprintf(stderr, "Unloaded " MODULE_NAME " %s, which was idle, to replace it.\n",
		loaded->number);
	return 0;
}

int load_driver(struct error *err)
{
	struct module_version loaded;
	bool is_loaded = module_is_loaded(&loaded);
	struct module_file file;

	if (is_loaded && should_stay(&loaded)) {
		fprintf(stderr, MODULE_NAME " %s is loaded already.\n", loaded.number);
		return 0;
	}
	if (obstacle_check_privilege(err) || obstacle_check_kernel(err) ||
	    obstacle_check_lockdown(err) || load_obtain_file(module_find, &file, err))
		return -1;
	/* A working driver is not given up for one that is sure to be refused. */
	if (is_loaded && (obstacle_check_signature(&file, err) || make_way(&loaded, &file, err)))
		return -1;
	return insert(&file, err);
}
