// SPDX-License-Identifier: GPL-2.0
/* What JITs write. It arrives in two parts, as it does while they run. */
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "runtime/jitdump.h"
#include "runtime/perfmap.h"

static void append_rest(int fd, struct bytes input)
{
	size_t half = input.left / 2;

	if (pwrite(fd, input.at + half, input.left - half, (off_t)half) < 0)
		abort();
}

static bool is_named(struct jit_table *table, uint64_t address)
{
	uint64_t now = monotonic_ns();
	const struct jit_code *code =
		jit_table_resolve(table, address, now, now, &(struct jit_match){});
	const struct jit_line *line = code ? jit_code_line(code, address) : NULL;

	assert(!code || address - code->start < code->size);
	assert(!line || strlen(line->file) <= JIT_MAX_NAME);
	return code && code->name && strlen(code->name);
}

bool fuzz_perfmap(struct bytes input)
{
	struct perfmap map = { .tail.fd = fuzz_file((struct bytes){ input.at, input.left / 2 }) };
	struct jit_table table;
	bool named = false;

	jit_table_init(&table);
	perfmap_poll(&map, &table, false);
	append_rest(map.tail.fd, input);
	perfmap_poll(&map, &table, true);
	while (input.left) {
		char *line = fuzz_text(&input, '\n');

		named |= is_named(&table, strtoull(line, NULL, 16));
		free(line);
	}
	jit_table_free(&table);
	close(map.tail.fd);
	return named;
}

bool fuzz_jitdump(struct bytes input)
{
	struct jitdump dump = { .tail.fd = fuzz_file((struct bytes){ input.at, input.left / 2 }) };
	struct jit_table table;
	bool named = false;

	jit_table_init(&table);
	jitdump_poll(&dump, &table);
	append_rest(dump.tail.fd, input);
	jitdump_poll(&dump, &table);
	/* A record has its code's address twice. */
	for (; input.left > 16; bytes_take(&input, 1)) {
		if (!memcmp(input.at, input.at + 8, 8))
			named |= is_named(&table, bytes_peek(input, 0, 8));
	}
	jit_table_free(&table);
	close(dump.tail.fd);
	return named;
}
