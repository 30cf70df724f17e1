// SPDX-License-Identifier: GPL-2.0
#include "runtime/cpython/x86_cold.h"

#include <elf.h>
#include <unistd.h>

#include "base/array.h"
#include "base/bytes.h"

#define MAX_FUNCTION	(1U << 20)
#define NEAR		(64UL << 20)	/* bytes that only look like a branch lead further */
#define BRANCH_SIZE	6
#define LEAST_BRANCHES	8
/* Version 1, with a count and a table of 32-bit numbers: what every linker writes. */
#define EH_FRAME_HEAD	0x3b031b01

/* 0 if the file has no .eh_frame_hdr. */
static uint64_t find_index(const struct exports *exports)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (pread(exports->fd, &header, sizeof(header), 0) != sizeof(header))
		return 0;
	for (size_t i = 0; i < header.e_phnum && i < MAX_SEGMENTS; i++) {
		if (pread(exports->fd, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_GNU_EH_FRAME)
			return segment.p_vaddr;
	}
	return 0;
}

static uint64_t function_start(const struct exports *exports, uint64_t index, size_t number)
{
	int32_t offset = 0;

	exports_read(exports, index + 12 + 8 * number, &offset, sizeof(offset));
	return index + (uint64_t)offset;
}

/* A cold part has unwind rules of its own, so the index has it like any function. */
static struct export function_at(const struct exports *exports, uint64_t address)
{
	uint64_t index = find_index(exports), start;
	uint32_t head[3];
	size_t next;

	if (!index || !exports_read(exports, index, head, sizeof(head)) || head[0] != EH_FRAME_HEAD)
		return (struct export){};
	next = partition_point(i, head[2], function_start(exports, index, i) <= address);
	if (!next || next == head[2])
		return (struct export){};
	start = function_start(exports, index, next - 1);
	return (struct export){ start, function_start(exports, index, next) - start };
}

static int compare_targets(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* It is where most of the conditional branches go that leave the function. */
struct export x86_cold_part(const struct exports *exports, struct export function)
{
	uint8_t __autofree *code = function.size < MAX_FUNCTION ? xmalloc(function.size + 1) : NULL;
	struct export cold = {};
	size_t inside = 0;

	ARRAY(uint64_t) targets = {};

	if (!code || !exports_read(exports, function.address, code, function.size))
		return cold;
	for (size_t at = 0; at + BRANCH_SIZE <= function.size; at++) {
		uint64_t target;

		if (code[at] != 0x0f || code[at + 1] >> 4 != 8)
			continue;
		target = at + BRANCH_SIZE + bytes_signed(&(struct bytes){ code + at + 2, 4 }, 4);
		if (target >= function.size && target + NEAR < 2 * NEAR)
			*array_push(&targets) = function.address + target;
	}
	array_sort(targets.items, targets.count, sizeof(targets.items[0]), compare_targets);
	if (targets.count)
		cold = function_at(exports, targets.items[targets.count / 2]);
	array_for_each(target, &targets)
		inside += *target - cold.address < cold.size;
	free(targets.items);
	return inside >= LEAST_BRANCHES ? cold : (struct export){};
}
