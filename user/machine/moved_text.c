// SPDX-License-Identifier: GPL-2.0
/*
 * Such memory lies in a gap between the file's other segments, which stay mapped. Their addresses
 * say which part of the file belongs there, and the bytes are compared to be sure.
 */
#include "machine/moved_text.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "machine/dsos.h"
#include "symbols/build_id.h"
#include "sys/procfs.h"

#define NR_PIECES	16
#define PIECE_SIZE	256
/* Breakpoints and probes change a few bytes, so one piece in so many may differ. */
#define TOLERANCE	8

TAGGED_ARRAY(proc_maps, struct proc_map);

/* The nearest mapping of a file on one side of some memory. */
struct neighbour {
	const struct proc_map *map;	/* or NULL */
	const struct proc_map *opened;	/* the one that the rest is of */
	int fd;
	struct elf_layout layout;
};

struct text_search {
	uint32_t pid;
	int memory;			/* -1 if it may not be read */
	struct neighbour below, above;
};

static void read_maps(struct proc_maps *maps, uint32_t pid)
{
	PROC_LINES(lines, "/proc/%u/maps", pid);
	struct proc_map map;

	while (proc_lines_next(&lines)) {
		if (!proc_map_parse(&map, lines.line))
			continue;
		map.path = xstrdup(map.path);
		*array_push(maps) = map;
	}
}

static bool is_of_a_file(const struct proc_map *map)
{
	return map->path[0] == '/' && !dsos_may_hold_moved_text(map->path);
}

static struct binary_identity identity_of(const struct proc_map *map)
{
	return (struct binary_identity){ map->path, map->inode, map->major, map->minor, 0 };
}

static void open_neighbour(struct neighbour *neighbour, uint32_t pid)
{
	const struct proc_map *map = neighbour->map;
	struct binary_identity identity = identity_of(map);

	close_fd(&neighbour->fd);
	neighbour->opened = map;
	neighbour->fd = binary_open_mapped(&identity, &(struct binary_mapping){
		pid, map->start, map->end, NEVER });
	elf_layout_read(&neighbour->layout, neighbour->fd, 0);
}

/* The code that belongs in @gap, if the file was loaded at @base. False if there is none. */
static bool place_code(struct moved_text *text, const struct neighbour *neighbour, uint64_t base,
		       const struct proc_map *gap)
{
	for (size_t i = 0; i < neighbour->layout.count; i++) {
		const struct elf_segment *code = &neighbour->layout.segments[i];
		uint64_t start = base + code->address;

		*text = (struct moved_text){ identity_of(neighbour->map), MAX(start, gap->start),
					     MIN(start + code->size, gap->end),
					     start - code->offset };
		if (code->is_code && text->start < text->end)
			return true;
	}
	return false;
}

static bool is_copy_of(const struct moved_text *text, int memory, int fd)
{
	uint64_t step = MAX((text->end - text->start) / NR_PIECES, PIECE_SIZE);
	unsigned int pieces = 0, different = 0;
	char theirs[PIECE_SIZE], ours[PIECE_SIZE];

	for (uint64_t at = text->start; at < text->end; at += step, pieces++) {
		size_t size = MIN(text->end - at, PIECE_SIZE);

		different += pread(memory, theirs, size, (off_t)at) != (ssize_t)size ||
			     pread(fd, ours, size, (off_t)(at - text->bias)) != (ssize_t)size ||
			     memcmp(theirs, ours, size) != 0;
	}
	return different * TOLERANCE <= pieces;
}

/* Segments can share a page of the file, so a mapping may be of any of several. */
static bool find_beside(struct moved_text *text, const struct text_search *search,
			struct neighbour *neighbour, const struct proc_map *gap)
{
	const struct proc_map *map = neighbour->map;

	if (!map)
		return false;
	if (neighbour->opened != map)
		open_neighbour(neighbour, search->pid);
	for (size_t i = 0; i < neighbour->layout.count; i++) {
		const struct elf_segment *own = &neighbour->layout.segments[i];
		uint64_t base = map->start - (map->offset - own->offset + own->address);

		if (own->is_code == map->is_code && elf_segment_maps(own, map->offset) &&
		    place_code(text, neighbour, base, gap) &&
		    (search->memory < 0 || is_copy_of(text, search->memory, neighbour->fd)))
			return true;
	}
	return false;
}

/* Where the bytes cannot be compared, the file must be on both sides. */
static bool find_text(struct moved_text *text, struct text_search *search,
		      const struct proc_map *gap)
{
	struct moved_text other;

	if (search->memory >= 0)
		return find_beside(text, search, &search->below, gap) ||
		       find_beside(text, search, &search->above, gap);
	return find_beside(text, search, &search->below, gap) &&
	       find_beside(&other, search, &search->above, gap) &&
	       text->file.inode == other.file.inode && !strcmp(text->file.path, other.file.path);
}

static int open_memory(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

void moved_text_list(uint32_t pid, moved_text_fn *visit, void *context)
{
	struct text_search search = { pid, open_memory(pid), .below.fd = -1, .above.fd = -1 };
	struct proc_maps __autofree maps = {};
	struct moved_text text;
	size_t next = 0;

	read_maps(&maps, pid);
	for (size_t i = 0; i < maps.count; i++) {
		const struct proc_map *map = &maps.items[i];

		while (next < maps.count && (next <= i || !is_of_a_file(&maps.items[next])))
			next++;
		search.above.map = next < maps.count ? &maps.items[next] : NULL;
		if (is_of_a_file(map))
			search.below.map = map;
		else if (map->is_code && dsos_may_hold_moved_text(map->path) &&
			 find_text(&text, &search, map))
			visit(context, &text);
	}
	array_for_each(map, &maps)
		free(map->path);
	close_fd(&search.memory);
	close_fd(&search.below.fd);
	close_fd(&search.above.fd);
}
