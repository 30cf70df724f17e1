// SPDX-License-Identifier: GPL-2.0
#include "loader/machine.h"

#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/util.h"

/* The inode numbers of the first namespaces are fixed. */
#define FIRST_USER_NAMESPACE	0xeffffffdU
#define FIRST_PID_NAMESPACE	0xeffffffcU

#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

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

const char *machine_release(void)
{
	static struct utsname names;

	if (!names.release[0])
		uname(&names);
	return names.release;
}

const char *machine_prefix(void)
{
	static const char *prefix;
	static char program[PATH_MAX];

	if (!prefix)
		prefix = realpath("/proc/self/exe", program) ? dirname(dirname(program)) : "/usr";
	return prefix;
}

static bool is_nested(const char *namespace, ino_t first)
{
	struct stat status;

	return !stat(namespace, &status) && status.st_ino != first;
}

bool machine_is_privileged(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(CAP_SYS_MODULE)].effective & CAP_TO_MASK(CAP_SYS_MODULE) &&
	       !is_nested("/proc/self/ns/user", FIRST_USER_NAMESPACE);
}

bool machine_is_container(void)
{
	return !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK) ||
	       !access("/run/systemd/container", F_OK) ||
	       is_nested("/proc/self/ns/user", FIRST_USER_NAMESPACE) ||
	       is_nested("/proc/self/ns/pid", FIRST_PID_NAMESPACE);
}

bool machine_has_secure_boot(void)
{
	char variable[8];

	/* Four bytes of attributes come before the value. */
	return read_text(SECURE_BOOT_VARIABLE, variable, sizeof(variable)) == 5 && variable[4] == 1;
}

bool machine_enforces_signatures(void)
{
	char value[4];

	read_text("/sys/module/module/parameters/sig_enforce", value, sizeof(value));
	return value[0] == 'Y' || machine_lockdown() != LOCKDOWN_NONE;
}

enum lockdown machine_lockdown(void)
{
	char modes[64];

	read_text("/sys/kernel/security/lockdown", modes, sizeof(modes));
	if (strstr(modes, "[confidentiality]"))
		return LOCKDOWN_CONFIDENTIALITY;
	return strstr(modes, "[integrity]") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
}

bool machine_has_headers(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/lib/modules/%s/build/Makefile", machine_release());
	return !access(path, F_OK);
}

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

static const struct distribution *distribution(void)
{
	const struct distribution *known = distributions;

	while (known->id && !is_like(known->id))
		known++;
	return known;
}

const char *machine_headers_command(void)
{
	static char command[128];

	snprintf(command, sizeof(command), distribution()->headers, machine_release());
	return command;
}

const char *machine_dkms_command(void)
{
	return distribution()->dkms;
}
