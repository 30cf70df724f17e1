// SPDX-License-Identifier: GPL-2.0
#include "loader/dkms.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/util.h"
#include "loader/machine.h"
#include "loader/program.h"

#define SOURCES "/src/sep-" SEP_VERSION

static bool has_sources(const char *prefix)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s" SOURCES "/dkms.conf", prefix);
	return !access(path, F_OK);
}

static bool is_registered(void)
{
	return !access("/var/lib/dkms/" DKMS_PACKAGE "/source/dkms.conf", F_OK);
}

int dkms_check(struct error *err)
{
	error_set(err, STATUS_DRIVER, "It cannot be built here yet:");
	if (!machine_has_headers())
		error_set(err, STATUS_DRIVER,
			  "%s\n  - the headers of Linux %s are missing: run '%s'", err->text,
			  machine_release(), machine_headers_command());
	if (!program_exists("dkms"))
		error_set(err, STATUS_DRIVER, "%s\n  - DKMS is missing: run '%s'", err->text,
			  machine_dkms_command());
	if (!is_registered() && !has_sources("/usr") && !has_sources(machine_prefix()))
		error_set(err, STATUS_DRIVER,
			  "%s\n  - the driver's sources are missing: install sep-dkms " SEP_VERSION ", or run 'make install' in sep's sources",
			  err->text);
	return strchr(err->text, '\n') ? -1 : 0;
}

/* The log's first line names the kernel. After a success DKMS moves the log away. */
bool dkms_has_failed(void)
{
	char start[256], kernel[128];

	read_text(DKMS_LOG, start, sizeof(start));
	snprintf(kernel, sizeof(kernel), "for kernel %s ", machine_release());
	return strstr(start, kernel);
}

/* DKMS copies a tree from anywhere else to /usr/src. */
static bool add_sources(void)
{
	char tree[PATH_MAX];

	snprintf(tree, sizeof(tree), "%s" SOURCES, machine_prefix());
	return program_run((const char *[]){ "dkms", "add",
					     has_sources("/usr") ? DKMS_PACKAGE : tree, NULL });
}

static bool force(const char *action)
{
	const char *package = DKMS_PACKAGE;

	return program_run((const char *[]){ "dkms", action, "--force", package, "-k",
					     machine_release(), NULL });
}

/*
 * DKMS may believe in a module that is gone or does not fit, and from 2.8 to 3.0.6 it then
 * ignores --force. If this kernel was its only one, it also forgets the sources.
 */
static void remove_build(void)
{
	const char *package = DKMS_PACKAGE, *release = machine_release();
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/var/lib/dkms/%s/%s", package, release);
	if (!access(path, F_OK))
		program_run((const char *[]){ "dkms", "remove", package, "-k", release, NULL });
}

int dkms_install(struct error *err)
{
	remove_build();
	if (!is_registered() && !add_sources())
		return error_set(err, STATUS_DRIVER,
				 "DKMS did not accept the driver's sources, for the reason above. 'dkms remove %s --all' clears what an earlier attempt left.",
				 DKMS_PACKAGE);
	if (!force("build"))
		return error_set(err, STATUS_DRIVER,
				 "the driver does not build for Linux %s; the compiler's messages are in %s. Install what they ask for, or a newer sep. Until then sep runs driverless.",
				 machine_release(), DKMS_LOG);
	if (!force("install"))
		return error_set(err, STATUS_DRIVER,
				 "DKMS built the driver but did not install it, for the reason above. See that /lib/modules is writable and has room.");
	return 0;
}
