// SPDX-License-Identifier: GPL-2.0
#include "loader/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "loader/module.h"
#include "sys/paths.h"

#define LIST_PATH	"/etc/modules-load.d/" MODULE_NAME ".conf"
#define RULE_PATH	"/etc/udev/rules.d/70-" MODULE_NAME ".rules"
#define HEADING		"# Written by 'sepreg -boot on'; 'sepreg -boot off' removes it.\n"
#define MATCH		"SUBSYSTEM==\"misc\", KERNEL==\"" MODULE_NAME "\", "

bool boot_is_enabled(void)
{
	return !access(LIST_PATH, F_OK);
}

bool boot_read_access(struct access *access)
{
	char rule[1024], group[256], mode[8];
	struct access found = {};
	struct error ignored;

	read_text(RULE_PATH, rule, sizeof(rule));
	if (sscanf(rule, HEADING MATCH "GROUP=\"%255[^\"]\", MODE=\"%7[0-7]", group, mode) != 2 ||
	    access_parse(&found, group, mode, &ignored))
		return false;
	*access = found;
	return true;
}

int boot_choose_access(struct access *access, const char *group, const char *mode,
		       struct error *err)
{
	if (!access_read(access))
		boot_read_access(access);
	return access_parse(access, group, mode, err);
}

static int explain_errno(const char *verb, const char *path, struct error *err)
{
	return error_set(err, status_of_errno(errno), "cannot %s %s: %s. %s", verb, path,
			 strerror(errno),
			 geteuid() ? "Use sudo." : "See that /etc is writable and has room.");
}

/* The file appears whole or not at all. Neither reader looks at a name that ends in ".new". */
static int write_file(const char *path, const char *text, struct error *err)
{
	char __autofree *temporary = xasprintf("%s.new", path);
	int fd, ret = 0;

	path_make_folders(path, 0755);
	fd = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || dprintf(fd, HEADING "%s\n", text) < 0 || fchmod(fd, 0644) || fsync(fd) ||
	    rename(temporary, path)) {
		ret = explain_errno("write", path, err);
		unlink(temporary);
	}
	if (fd >= 0)
		close(fd);
	return ret;
}

/*
 * udev cannot ask a directory service for a name so early; a number always works. systemd 258 and
 * 259 drop a line whose GROUP is no system group, and later ones deprecate it. The second line
 * has the same effect on all of them.
 */
int boot_enable(const struct access *access, struct error *err)
{
	char rule[512];

	snprintf(rule, sizeof(rule),
		 MATCH "GROUP=\"%1$u\", MODE=\"%2$04o\"\n"
		 MATCH "ACTION!=\"remove\", RUN+=\"/bin/chgrp %1$u $devnode\", RUN+=\"/bin/chmod %2$04o $devnode\"",
		 access->group, access->mode);
	return write_file(RULE_PATH, rule, err) ?: write_file(LIST_PATH, MODULE_NAME, err);
}

static int remove_file(const char *path, struct error *err)
{
	return !access(path, F_OK) && unlink(path) ? explain_errno("remove", path, err) : 0;
}

int boot_disable(struct error *err)
{
	return remove_file(LIST_PATH, err) ?: remove_file(RULE_PATH, err);
}
