// SPDX-License-Identifier: GPL-2.0
#include "sys/process_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "sys/procfs.h"

static int open_of_thread(pid_t pid, pid_t tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/mem", pid, tid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

int memory_open(pid_t pid)
{
	return open_of_thread(pid, process_living_thread(pid));
}

void memory_begin(struct process_memory *memory, int fd)
{
	memory->fd = fd;
	memory->budget = MEMORY_BUDGET;
	memory->failed = false;
	memory_forget(memory);
}

static bool fetch(struct process_memory *memory, uint64_t address, void *to, size_t size)
{
	size_t cost = MAX(size, MEMORY_LINE);

	if (cost > memory->budget || address > INT64_MAX - size)
		return false;
	memory->budget -= cost;
	return pread(memory->fd, to, size, (off_t)address) == (ssize_t)size;
}

/* NULL if it cannot be read. */
static const uint8_t *cached_line(struct process_memory *memory, uint64_t start)
{
	uint64_t line = (start * UINT64_C(0x9e3779b97f4a7c15) >> 58) % MEMORY_LINES;
	uint64_t bit = UINT64_C(1) << line;

	if (memory->filled & bit && memory->starts[line] == start)
		return memory->lines[line];
	memory->filled &= ~bit;
	if (!fetch(memory, start, memory->lines[line], MEMORY_LINE))
		return NULL;
	memory->starts[line] = start;
	memory->filled |= bit;
	return memory->lines[line];
}

static bool read_by_lines(struct process_memory *memory, uint64_t address, uint8_t *to, size_t size)
{
	while (size) {
		size_t at = address % MEMORY_LINE, step = MIN(size, MEMORY_LINE - at);
		const uint8_t *line = cached_line(memory, address - at);

		if (!line)
			return false;
		to = mempcpy(to, line + at, step);
		address += step;
		size -= step;
	}
	return true;
}

bool memory_read(struct process_memory *memory, uint64_t address, void *to, size_t size)
{
	if (size > MEMORY_LINE ? fetch(memory, address, to, size) :
				 read_by_lines(memory, address, to, size))
		return true;
	memset(to, 0, size);
	memory->failed = true;
	return false;
}

uint64_t memory_number(struct process_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;

	memory_read(memory, address, &value, MIN(size, sizeof(value)));
	return value;
}

void *memory_copy(struct process_memory *memory, uint64_t address, size_t size)
{
	char *copy = size <= memory->budget ? xmalloc(size + 1) : NULL;

	if (copy && memory_read(memory, address, copy, size)) {
		copy[size] = '\0';
		return copy;
	}
	free(copy);
	memory->failed = true;
	return NULL;
}

bool memory_text(struct process_memory *memory, uint64_t address, char *text, size_t size)
{
	for (size_t at = 0, step; at < size; at += step) {
		step = MIN(size - at, MEMORY_LINE - (address + at) % MEMORY_LINE);
		if (!memory_read(memory, address + at, text + at, step))
			break;
		if (memchr(text + at, '\0', step))
			return true;
	}
	text[0] = '\0';
	memory->failed = true;
	return false;
}
