// SPDX-License-Identifier: GPL-2.0
/* Result files. The harness packs the chunks, so that a change is not lost in a checksum. */
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "cli/commands.h"
#include "fuzz/fuzz.h"
#include "merge/merge.h"
#include "report/kinds.h"

#define MAX_FILES	3
#define AS_IT_IS	0x80

/* For each column that refers to a row, that row's table. */
static const uint8_t targets[TB7_NR_TABLES][TB7_MAX_COLUMNS] = {
	[TB7_THREADS]	= { TB7_PROCESSES, [3] = TB7_THREADS },
	[TB7_MAPPINGS]	= { TB7_PROCESSES, TB7_MODULES },
	[TB7_LOCATIONS]	= { TB7_MODULES },
	[TB7_FRAMES]	= { TB7_FRAMES, TB7_LOCATIONS },
	[TB7_SYMBOLS]	= { TB7_MODULES },
	[TB7_COUNTS]	= { [1] = TB7_EVENTS },
	[TB7_SAMPLES]	= { [1] = TB7_EVENTS, TB7_THREADS, [5] = TB7_LOCATIONS, TB7_FRAMES,
			    [11] = TB7_BRANCHES, [13] = TB7_TASKS },
	[TB7_LINES]	= { TB7_LOCATIONS, [2] = TB7_TEXTS, [4] = TB7_TEXTS, TB7_TEXTS },
	[TB7_SYMBOLIZATIONS]	= { TB7_MODULES },
	[TB7_BRANCHES]	= { TB7_BRANCHES, TB7_LOCATIONS, TB7_LOCATIONS },
	[TB7_REGIONS]	= { TB7_PROCESSES },
	[TB7_LIFETIMES]	= { TB7_THREADS },
	[TB7_PLACEMENTS] = { TB7_LOCATIONS, TB7_CODE },
	[TB7_TASKS]	= { TB7_TASKS },
	[TB7_TASK_TIMES] = { TB7_THREADS, TB7_TASKS },
};

struct tables {
	ARRAY(union tb7_cell) cells[TB7_NR_TABLES];
	size_t nr_rows[TB7_NR_TABLES];

	ARRAY(char *) texts;
};

static int begin_file(void)
{
	int fd = fuzz_file((struct bytes){ (const uint8_t *)TB7_MAGIC "\1\0\0", TB7_HEAD_SIZE });

	lseek(fd, 0, SEEK_END);
	return fd;
}

static void append_chunk(int fd, uint32_t kind, struct bytes payload, bool pack)
{
	static ZSTD_CCtx *zstd;
	size_t room = ZSTD_compressBound(payload.left), size = payload.left;
	char *chunk = xmalloc(TB7_CHUNK_HEAD_SIZE + room + TB7_CHECKSUM_SIZE);
	uint64_t checksum;

	zstd = zstd ?: ZSTD_createCCtx();
	if (pack)
		size = ZSTD_compressCCtx(zstd, chunk + TB7_CHUNK_HEAD_SIZE, room, payload.at, size,
					 ZSTD_minCLevel());
	else if (size)
		memcpy(chunk + TB7_CHUNK_HEAD_SIZE, payload.at, size);
	memcpy(chunk, (uint32_t[]){ kind, (uint32_t)size }, TB7_CHUNK_HEAD_SIZE);
	size += TB7_CHUNK_HEAD_SIZE;
	checksum = XXH64(chunk, size, 0);
	memcpy(chunk + size, &checksum, sizeof(checksum));
	if (write(fd, chunk, size + sizeof(checksum)) < 0)
		abort();
	free(chunk);
}

static bool survives_merging(struct profile *profile)
{
	int fd = fuzz_file((struct bytes){});
	struct error err;
	bool merged = !merge_segments((struct profile *[]){ profile }, 1, NULL, fd, &err);

	if (merged) {
		profile = profile_load(fd, "merged", &err);
		assert(profile);
		profile_free(profile);
	}
	close(fd);
	return merged;
}

/* Each chunk is a byte of kind, two of size, and its payload. What is left over is a torn tail. */
bool fuzz_tb7(struct bytes input)
{
	struct profile *profile;
	int fd = begin_file();
	struct error err;
	bool accepted;

	while (input.left > 3 && bytes_peek(input, 1, 2) <= input.left - 3) {
		uint32_t kind = (uint32_t)bytes_number(&input, 1);
		size_t size = bytes_number(&input, 2);

		append_chunk(fd, kind & ~AS_IT_IS, bytes_take(&input, size), !(kind & AS_IT_IS));
	}
	if (input.left && write(fd, input.at, input.left) < 0)
		abort();
	profile = profile_open(fd, "input", &err);
	accepted = profile && !report_closing(fd, "input", false, stderr, &err) &&
		   survives_merging(profile);
	if (profile)
		profile_free(profile);
	close(fd);
	return accepted;
}

static void take_row(struct tables *tables, enum tb7_table_kind kind, struct bytes *input)
{
	const struct tb7_schema *schema = &tb7_schemas[kind];

	for (unsigned int column = 0; column < schema->nr_columns; column++) {
		union tb7_cell *cell = array_push(&tables->cells[kind]);
		unsigned int target = targets[kind][column];
		size_t choices = tables->nr_rows[target] + (target != TB7_EVENTS);

		if (schema->encodings[column] == TB7_TEXT) {
			char *text = fuzz_text(input, '\0');

			*array_push(&tables->texts) = text;
			cell->text = text;
			continue;
		}
		cell->number = bytes_leb(input, true);
		if (target && choices)
			cell->number %= choices;
	}
	tables->nr_rows[kind]++;
}

static void append_tables(int fd, const struct tables *tables, enum tb7_chunk_kind chunk)
{
	struct tb7_encoder encoder = {};

	for (unsigned int kind = TB7_RUN; kind < TB7_NR_TABLES; kind++) {
		struct tb7_table table = { kind, tables->nr_rows[kind], tables->cells[kind].items };

		if (table.nr_rows && (kind == TB7_SAMPLES) == (chunk == TB7_CHUNK_SAMPLES))
			tb7_encode(&encoder, &table);
	}
	append_chunk(fd, chunk, (struct bytes){ encoder.payload.items, encoder.payload.count },
		     true);
	tb7_encoder_free(&encoder);
}

/* A row is its table's kind, and then signed varints and texts. A second run begins a new file. */
static int take_file(struct bytes *input)
{
	struct tables tables = {};
	int fd = begin_file();

	while (input->left && !(*input->at == TB7_RUN && tables.nr_rows[TB7_RUN])) {
		uint64_t kind = bytes_number(input, 1);

		if (kind && kind < TB7_NR_TABLES)
			take_row(&tables, kind, input);
	}
	append_tables(fd, &tables, TB7_CHUNK_METADATA);
	append_tables(fd, &tables, TB7_CHUNK_SAMPLES);
	for (size_t kind = 0; kind < TB7_NR_TABLES; kind++)
		free(tables.cells[kind].items);
	while (tables.texts.count)
		free(tables.texts.items[--tables.texts.count]);
	free(tables.texts.items);
	return fd;
}

static bool run_and_check(const struct options *options)
{
	bool exports = options->command == CMD_EXPORT, accepted;
	const char *form = options->values[exports ? CMD_EXPORT : OPT_FORMAT] ?: "text";
	FILE *real = stdout, *out = fdopen(fuzz_file((struct bytes){}), "w");
	struct error err;
	size_t size;
	char *text;

	stdout = out;
	accepted = !(exports ? command_export : command_report)(options, &err);
	stdout = real;
	fflush(out);
	size = (size_t)lseek(fileno(out), 0, SEEK_END);
	text = xmalloc(size);
	if (pread(fileno(out), text, size, 0) != (ssize_t)size)
		abort();
	fclose(out);
	if (!accepted) {
		fuzz_check_printable(err.text, strlen(err.text));
	} else if (!strcmp(form, "json")) {
		json_t *json = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL);

		assert(json);
		json_decref(json);
	} else if (strcmp(form, "pprof") != 0 && strcmp(form, "perf") != 0) {
		fuzz_check_printable(text, size);
	}
	free(text);
	return accepted;
}

static bool run_on_files(struct options *options, struct bytes input)
{
	char paths[MAX_FILES][32];
	int fds[MAX_FILES], count = 0;
	bool accepted;

	do {
		fds[count] = take_file(&input);
		snprintf(paths[count], sizeof(paths[count]), "/proc/self/fd/%d", fds[count]);
		*array_push(&options->words) = paths[count];
	} while (++count < MAX_FILES && input.left);
	*array_reserve(&options->words, 1) = NULL;
	options->values[OPT_OUT] = "-";
	accepted = run_and_check(options);
	while (count)
		close(fds[--count]);
	return accepted;
}

/* The only word that a command may bring is a function's name. */
static bool names_no_path(const struct options *options)
{
	const struct report_kind *kind;
	struct error err;

	if (options->names[OPT_SEARCH_DIR] || options->names[OPT_SOURCE_DIR])
		return false;
	if (options->command != CMD_REPORT)
		return options->command == CMD_EXPORT && !options->words.count;
	kind = report_find_kind(options->values[CMD_REPORT], &err);
	return kind && options->words.count == !!(kind->flags & REPORT_FUNCTION) &&
	       !(options->words.count && strstr(options->words.items[0], ".tb7"));
}

bool fuzz_reports(struct bytes input)
{
	char **argv = fuzz_words(&input);
	struct options options;
	struct error err;
	bool accepted = !options_parse(&options, argv, &err) && names_no_path(&options) &&
			run_on_files(&options, input);

	options_free(&options);
	freeargv(argv);
	return accepted;
}
