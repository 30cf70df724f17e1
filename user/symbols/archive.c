// SPDX-License-Identifier: GPL-2.0
#include "symbols/archive.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "symbols/binary_copy.h"
#include "symbols/build_id.h"
#include "symbols/mapped_path.h"

#define PAGE		UINT64_C(4096)
#define MARK		"!0x"
#define DELETED		" (deleted)"
#define MAX_MEMBER	(UINT64_C(1) << 30)

/* A zip's local header, which is followed by the name, an extra field and the contents. */
#define ZIP_MAGIC	"PK\3\4"
#define ZIP_NAME_SIZE	26
#define ZIP_EXTRA_SIZE	28
#define ZIP_HEADER	30
#define ZIP_MAX_HEADER	(ZIP_HEADER + 2 * UINT16_MAX)

static bool has_code_at(const struct elf_layout *layout, uint64_t offset)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->segments[i].is_code && elf_segment_maps(&layout->segments[i], offset))
			return true;
	}
	return false;
}

bool archive_find(struct archive_member *member, int fd, uint64_t offset, unsigned int *pages)
{
	uint64_t size = file_size(fd);
	struct elf_layout layout;
	unsigned int tried = 0;

	for (uint64_t at = offset & -PAGE; at && at < size && tried < *pages; at -= PAGE) {
		tried++;
		if (elf_layout_read(&layout, fd, at) && has_code_at(&layout, offset - at)) {
			*member = (struct archive_member){ at, MIN(layout.size, size - at) };
			return true;
		}
	}
	*pages -= tried;
	return false;
}

/* The name in the zip header that ends at @offset, or NULL. To be freed. */
static char *zip_name(int fd, uint64_t offset)
{
	size_t size = MIN(offset, ZIP_MAX_HEADER);
	uint8_t __autofree *before = xmalloc(size);

	if (pread(fd, before, size, (off_t)(offset - size)) != (ssize_t)size)
		return NULL;
	for (size_t length = ZIP_HEADER; length <= size; length++) {
		struct bytes header = { before + size - length, length };
		uint64_t name = bytes_peek(header, ZIP_NAME_SIZE, 2);

		if (name && ZIP_HEADER + name + bytes_peek(header, ZIP_EXTRA_SIZE, 2) == length &&
		    !memcmp(header.at, ZIP_MAGIC, strlen(ZIP_MAGIC)))
			return xstrndup((const char *)header.at + ZIP_HEADER, MIN(name, PATH_MAX));
	}
	return NULL;
}

char *archive_member_path(const char *path, int fd, uint64_t offset)
{
	size_t length = strlen(path) - (ends_with(path, DELETED) ? strlen(DELETED) : 0);
	char __autofree *name = zip_name(fd, offset);
	bool named = name && !strstr(name, MARK);

	return xasprintf("%.*s" MARK "%" PRIx64 "%s%s", (int)length, path, offset, named ? "/" : "",
			 named ? name : "");
}

int archive_open_member(const char *path, uint64_t size)
{
	char __autofree *archive = NULL;
	int __autoclose fd = -1;
	const char *mark = NULL;
	uint64_t offset;
	char *end;

	for (const char *at = path; (at = strstr(at, MARK)); at++)
		mark = at;
	if (!mark || size > MAX_MEMBER)
		return -1;
	offset = strtoull(mark + 1, &end, 16);
	if (*end && *end != '/')
		return -1;
	archive = xstrndup(path, (size_t)(mark - path));
	fd = binary_open(archive);
	if (!elf_layout_read(&(struct elf_layout){}, fd, offset))
		return -1;
	return binary_copy(fd, offset, size);
}
