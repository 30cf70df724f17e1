/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ELF files that are mapped from inside another file, such as a library that is stored in a zip.
 * Such a member's path is "ARCHIVE!0xOFFSET", followed by "/NAME" if it has a zip header.
 */
#ifndef SEP_SYMBOLS_ARCHIVE_H
#define SEP_SYMBOLS_ARCHIVE_H

#include <stdbool.h>
#include <stdint.h>

/* How far before its code a member may begin, in pages. */
#define ARCHIVE_MAX_PAGES 65536

struct archive_member {
	uint64_t offset, size;
};

/*
 * Finds the member that has code in the page at @offset of @fd. It looks at no more than *@pages
 * pages, and takes them from that number if it fails.
 */
bool archive_find(struct archive_member *member, int fd, uint64_t offset, unsigned int *pages);

/* @path is that of the archive, which is open as @fd. To be freed. */
char *archive_member_path(const char *path, int fd, uint64_t offset);

/* A copy of the member that @path names, which has @size bytes; or -1. */
int archive_open_member(const char *path, uint64_t size);

#endif
