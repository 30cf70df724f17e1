/* SPDX-License-Identifier: GPL-2.0 */
/* Who may open the device. */
#ifndef SEP_LOADER_ACCESS_H
#define SEP_LOADER_ACCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct access {
	gid_t group;
	mode_t mode;
};

/* The device's present group and mode. Without a device: root alone, and false. */
bool access_read(struct access *access);

/* Changes @access by -g and -p as typed; either may be NULL. */
int access_parse(struct access *access, const char *group, const char *mode, struct error *err);

int access_apply(const struct access *access, struct error *err);

/* "open to the group 'sep' (mode 0660)". It lasts to the end of the block. */
#define ACCESS_PHRASE_SIZE 512
#define access_phrase(access) access_phrase_in((char[ACCESS_PHRASE_SIZE]) {}, access)
const char *access_phrase_in(char phrase[ACCESS_PHRASE_SIZE], const struct access *access);

#endif
