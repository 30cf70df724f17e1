// SPDX-License-Identifier: GPL-2.0
#include "runtime/jit_bytes.h"

#include <sys/param.h>
#include <unistd.h>

#include "sys/process_memory.h"

#define MAX_FUNCTIONS (1U << 18)

void jit_bytes_free(struct jit_bytes *bytes)
{
	array_for_each(function, &bytes->functions) {
		kept_code_free(bytes->keeper, &(*function)->kept);
		free(*function);
	}
	free(bytes->functions.items);
	idmap_free(&bytes->codes);
}

struct jit_function *jit_bytes_function(struct jit_bytes *bytes, const struct jit_code *code,
					uint64_t start, uint64_t end)
{
	struct jit_function function = {
		.kept.announced = code, .start = code->start, .end = code->start + code->size,
		.replaced = NEVER,
	};
	uint32_t number;

	if (idmap_find(&bytes->codes, (uintptr_t)code, 0, &number))
		return bytes->functions.items[number];
	if (code->size > FUNCTION_MAX_SIZE || bytes->functions.count >= MAX_FUNCTIONS ||
	    !keeper_is_on(bytes->keeper))
		return NULL;
	/* A map can name any memory, and what is not code must stay out of the file. */
	if (!code->dump_offset) {
		function.start = MAX(function.start, start);
		function.end = MIN(function.end, end);
	}
	number = idmap_get(&bytes->codes, (uintptr_t)code, 0);
	*array_push(&bytes->functions) = xmemdup(&function, sizeof(function), sizeof(function));
	return bytes->functions.items[number];
}

static struct code_copy read_code(int fd, uint64_t offset, const struct jit_function *function)
{
	size_t size = function->end - function->start;
	struct code_copy copy = { function->start, size, xmalloc(size) };

	if (pread(fd, copy.bytes, size, (off_t)offset) != (ssize_t)size)
		copy.size = 0;
	return copy;
}

static struct code_copy copy_code(const struct jit_bytes *bytes, struct jit_function *function)
{
	const struct jit_code *code = function->kept.announced;
	int __autoclose memory = -1;
	struct code_copy copy;

	if (code->dump_offset)
		return read_code(code->dump_fd, code->dump_offset, function);
	memory = memory_open((pid_t)bytes->pid);
	copy = read_code(memory, function->start, function);
	function->copied = monotonic_ns();
	return copy;
}

void jit_bytes_sample(struct jit_bytes *bytes, struct jit_function *function, uint64_t count,
		      uint64_t time)
{
	function->kept.samples += count;
	function->last = MAX(function->last, time);
	if (kept_code_wants_copy(bytes->keeper, &function->kept))
		kept_code_take_copy(bytes->keeper, &function->kept, copy_code(bytes, function));
}

/* Before its last sample. What is announced later does not change a time that is known. */
static bool was_replaced(struct jit_function *function, struct jit_files *files)
{
	bool is_open = function->copied && function->replaced == NEVER;

	for (int i = 0; is_open && i < JIT_NR_TABLES; i++) {
		uint64_t time = jit_table_replaced(&files->tables[i], function->kept.announced);

		function->replaced = MIN(function->replaced, time);
	}
	return function->replaced <= function->last;
}

void jit_bytes_flush(struct jit_bytes *bytes, struct jit_files *files)
{
	array_for_each(item, &bytes->functions) {
		struct jit_function *function = *item;
		bool is_due = function->last > function->copied &&
			      kept_code_is_due(bytes->keeper, &function->kept);

		if ((is_due || function->kept.row) && was_replaced(function, files))
			kept_code_withdraw(bytes->keeper, &function->kept);
		else if (is_due)
			kept_code_write(bytes->keeper, &function->kept);
	}
}
