// SPDX-License-Identifier: GPL-2.0
#include "loader/access.h"

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "uapi/sepdrv.h"

#define ROOT_MODE	0600
#define GROUP_MODE	0660
#define WORLD_MODE	0666

bool access_read(struct access *access)
{
	struct stat node;

	*access = (struct access){ .mode = ROOT_MODE };
	if (stat(SEP_DEVICE_PATH, &node))
		return false;
	*access = (struct access){ .group = node.st_gid, .mode = node.st_mode & WORLD_MODE };
	return true;
}

static int parse_group(const char *text, gid_t *gid, struct error *err)
{
	const struct group *group = getgrnam(text);
	uint64_t number;

	if (group)
		*gid = group->gr_gid;
	else if (parse_u64(text, &number) && number < (gid_t)-1)
		*gid = (gid_t)number;
	else
		return error_set(err, STATUS_USAGE,
				 "there is no group %s. Name one that exists, or make it with 'groupadd --system'.",
				 quoted(text));
	return 0;
}

/* The device is of use only to someone who can both read and write it. */
static int parse_mode(const char *text, mode_t *mode, struct error *err)
{
	unsigned long value = text[strspn(text, "01234567")] ? 0 : strtoul(text, NULL, 8);

	if (value != ROOT_MODE && value != GROUP_MODE && value != WORLD_MODE)
		return error_set(err, STATUS_USAGE,
				 "%s is not a mode for the device. Give 600 (root alone), 660 (the group too) or 666 (everyone).",
				 quoted(text));
	*mode = (mode_t)value;
	return 0;
}

int access_parse(struct access *access, const char *group, const char *mode, struct error *err)
{
	if (group) {
		if (parse_group(group, &access->group, err))
			return -1;
		access->mode = access->group ? GROUP_MODE : ROOT_MODE;
	}
	return mode ? parse_mode(mode, &access->mode, err) : 0;
}

int access_apply(const struct access *access, struct error *err)
{
	struct access now;

	if (access_read(&now) && now.group == access->group && now.mode == access->mode)
		return 0;
	/* In this order it is never open to someone whom neither setting admits. */
	if (chmod(SEP_DEVICE_PATH, ROOT_MODE) || chown(SEP_DEVICE_PATH, 0, access->group) ||
	    chmod(SEP_DEVICE_PATH, access->mode))
		return error_set(err, status_of_errno(errno),
				 "cannot change who may open " SEP_DEVICE_PATH ": %s. Do it as root, on the host.",
				 strerror(errno));
	return 0;
}

const char *access_phrase_in(char phrase[ACCESS_PHRASE_SIZE], const struct access *access)
{
	const struct group *group = getgrgid(access->group);
	size_t size = ACCESS_PHRASE_SIZE;

	if (access->mode == WORLD_MODE)
		snprintf(phrase, size, "open to everyone (mode %04o)", access->mode);
	else if ((access->mode & GROUP_MODE) != GROUP_MODE)
		snprintf(phrase, size, "for root alone (mode %04o)", access->mode);
	else if (group)
		snprintf(phrase, size, "open to the group %s (mode %04o)",
			 quoted(group->gr_name), access->mode);
	else
		snprintf(phrase, size, "open to the group %u (mode %04o)", access->group,
			 access->mode);
	return phrase;
}
