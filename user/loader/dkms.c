// SPDX-License-Identifier: GPL-2.0
#include "loader/dkms.h"

#include <unistd.h>

#include "base/util.h"
#include "loader/spawn.h"
#include "sys/host.h"
#include "sys/paths.h"
#include "sys/sepdrv.h"

#define SOURCES "/src/sep-" SEP_VERSION

static const struct distribution {
	const char *id;		/* a word of ID or ID_LIKE in os-release(5) */
	const char *headers;	/* %s is the kernel's release */
	const char *dkms;
} distributions[] = {
	{ "fedora", "dnf install kernel-devel-%s", "dnf install dkms" },
	{ "rhel", "dnf install kernel-devel-%s", "dnf install dkms" },
	{ "suse", "zypper install kernel-default-devel", "zypper install dkms" },
	{ "arch", "pacman -S linux-headers", "pacman -S dkms" },
	{ NULL, "apt install linux-headers-%s", "apt install dkms" },
};

static bool is_like(const char *id)
{
	char text[4096], *lines = text;

	if (read_text("/etc/os-release", text, sizeof(text)) < 0)
		read_text("/usr/lib/os-release", text, sizeof(text));
	for (char *line = strsep(&lines, "\n"); line; line = strsep(&lines, "\n")) {
		const char *key = strsep(&line, "=");

		if (strcmp(key, "ID") != 0 && strcmp(key, "ID_LIKE") != 0)
			continue;
		while (line)
			if (!strcmp(strsep(&line, "\"' "), id))
				return true;
	}
	return false;
}

static bool has_file(const char *prefix, const char *middle, const char *end)
{
	char __autofree *path = concat(prefix, middle, end, NULL);

	return !access(path, F_OK);
}

static bool has_sources(const char *prefix)
{
	return has_file(prefix, SOURCES, "/dkms.conf");
}

static bool is_registered(void)
{
	return !access("/var/lib/dkms/" DKMS_PACKAGE "/source/dkms.conf", F_OK);
}

int dkms_check(struct error *err)
{
	const struct distribution *distribution = distributions;
	const char *release = host_kernel_release();
	char __autofree *prefix = path_install_prefix();
	char __autofree *get_headers = NULL;
	int result = 0;

	while (distribution->id && !is_like(distribution->id))
		distribution++;
	get_headers = xasprintf(distribution->headers, release);
	error_set(err, STATUS_DRIVER, "It cannot be built here yet:");
	if (!has_file("/lib/modules/", release, "/build/Makefile"))
		result = error_set(err, STATUS_DRIVER,
				   "%s\n  - the headers of Linux %s are missing: run '%s'",
				   err->text, release, get_headers);
	if (!program_exists("dkms"))
		result = error_set(err, STATUS_DRIVER, "%s\n  - DKMS is missing: run '%s'",
				   err->text, distribution->dkms);
	if (!is_registered() && !has_sources("/usr") && !has_sources(prefix))
		result = error_set(err, STATUS_DRIVER,
				   "%s\n  - the driver's sources are missing: install sep-dkms %s, or run 'make install' in sep's sources",
				   err->text, SEP_VERSION);
	return result;
}

/* DKMS copies a tree from anywhere else to /usr/src. */
static bool add_sources(void)
{
	char __autofree *prefix = path_install_prefix();
	char __autofree *tree = concat(prefix, SOURCES, NULL);

	return program_run((const char *[]){ "dkms", "add",
					     has_sources("/usr") ? DKMS_PACKAGE : tree, NULL });
}

static bool force(const char *action)
{
	const char *package = DKMS_PACKAGE;

	return program_run((const char *[]){ "dkms", action, "--force", package, "-k",
					     host_kernel_release(), NULL });
}

/*
 * DKMS may list a module as built that is gone or does not fit, and from 2.8 to 3.0.6 it then
 * ignores --force. Removing the only kernel's build also unregisters the sources.
 */
static void remove_build(void)
{
	const char *package = DKMS_PACKAGE, *release = host_kernel_release();

	if (has_file("/var/lib/dkms/" DKMS_PACKAGE, "/", release))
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
				 host_kernel_release(), DKMS_LOG);
	if (!force("install"))
		return error_set(err, STATUS_DRIVER,
				 "DKMS built the driver but did not install it, for the reason above. See that /lib/modules is writable and has room.");
	return 0;
}
