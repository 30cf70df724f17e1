// SPDX-License-Identifier: GPL-2.0
/*
 * A record has no build ID. It is named after the compiler's output, though, which lies beside it:
 * an object file, which must have the function's code, or the program itself. The times of the two
 * then tell whether one run of the compiler wrote both.
 */
#include "loops/remarks_origin.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "loops/x86_same_code.h"
#include "symbols/mapped_path.h"
#include "sys/sandbox.h"

#define CLANG_CLOSING_NS	NSEC_PER_SEC		/* from its object file to its record */
#define COPYING_NS		(60 * NSEC_PER_SEC)	/* between two files of a copied tree */

struct trial {
	const struct origin_case *the_case;
	struct record_file *file;
	int fd;
	uint64_t written;
	uint64_t slack_ns;	/* by which the order of two files may be wrong */
	const char *objection;
};

struct object_job {
	int fd;
	const struct origin_case *the_case;
};

bool record_function_is(const char *function, const char *symbol)
{
	size_t same = 0;

	while (function[same] && function[same] == symbol[same])
		same++;
	if (!function[same])
		return !symbol[same] || !strncmp(symbol + same, ".cold", strlen(".cold"));
	/* The code of a constructor or a destructor has two names, as with C1 and C2. */
	return same > 2 && !strncmp(symbol, "_Z", 2) && strchr("CD", symbol[same - 1]) &&
	       strchr("12", function[same]) && symbol[same] && strchr("12", symbol[same]) &&
	       !strcmp(function + same + 1, symbol + same + 1);
}

static uint64_t time_of(const char *path)
{
	int __autoclose fd = binary_open(path);

	return binary_stamp(fd).mtime;
}

static enum record_origin refuse(struct trial *trial, const char *objection)
{
	trial->objection = objection;
	return ORIGIN_OTHER;
}

static bool has_debug_text(const struct image *object, const char *text)
{
	static const char *const sections[] = { "str", "line_str" };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct bytes texts = image_dwarf(object, sections[i]);

		if (texts.at && memmem(texts.at, texts.left, text, strlen(text) + 1))
			return true;
	}
	return false;
}

/* The same code may come from another folder's file, or from other options for other reasons. */
static void compare_in_child(void *context)
{
	const struct object_job *job = context;
	const struct remark_query *query = job->the_case->query;
	const struct build_unit *unit = job->the_case->unit;
	struct image object;

	sandbox_confine();
	if (image_open(&object, job->fd) &&
	    x86_object_has_code(&object, query->symbol, query->code) &&
	    has_debug_text(&object, unit->folder) &&
	    has_debug_text(&object, unit->split_name[0] ? unit->split_name : unit->producer))
		sandbox_send("", 1);
	image_close(&object);
}

static bool has_the_code(const struct trial *trial, int fd)
{
	struct object_job job = { fd, trial->the_case };
	struct sandbox sandbox = {
		compare_in_child, &job, fd, NSEC_PER_SEC, trial->the_case->reserve_ns, {},
	};
	bool has = sandbox_run(&sandbox) && sandbox.output.count;

	free(sandbox.output.items);
	return has;
}

/* gcc puts the source's suffix in the place of the object's. */
static int length_of_stem(const struct record_file *file)
{
	const char *dot = strrchr(lbasename(file->output), '.');

	return (int)(file->format == RECORD_GCC && dot ? (size_t)(dot - file->output) :
							 strlen(file->output));
}

static int open_object(const struct record_file *file)
{
	static const char *const suffixes[] = { ".o", ".os", ".obj", ".lo" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && !file->is_of_link && i < ARRAY_SIZE(suffixes); i++) {
		char __autofree *path = xasprintf("%.*s%s", length_of_stem(file), file->output,
						  suffixes[i]);

		fd = binary_open(path);
	}
	return fd;
}

/*
 * The program that was compiled and linked in one step, or -1. gcc names the record of x.c
 * "prog-x.c", but "x.c" if the program is x, and it drops the ".out" of a.out.
 */
static int open_program(const struct trial *trial)
{
	const struct record_file *file = trial->file;
	char __autofree *end = concat("-", lbasename(trial->the_case->unit->name), NULL);
	int length = length_of_stem(file);
	char __autofree *path = NULL;
	int fd;

	if (file->is_of_link)
		length = (int)strlen(file->output);
	else if (file->format == RECORD_CLANG)
		return -1;
	else if (ends_with(file->output, end))
		length = (int)(strlen(file->output) - strlen(end));
	path = xasprintf("%.*s.out", length, file->output);
	fd = ends_with(path, "/a.out") ? binary_open(path) : -1;
	path[length] = '\0';
	return fd >= 0 ? fd : binary_open(path);
}

static bool is_the_module(const struct trial *trial, int fd)
{
	const char *build_id = trial->the_case->query->module->build_id;
	struct stat own, found;
	struct elf_id id;

	if (build_id[0])
		return elf_id_read(&id, fd) && !strcmp(id.build_id, build_id);
	return !fstat(fd, &own) && !stat(trial->the_case->binary, &found) &&
	       own.st_dev == found.st_dev && own.st_ino == found.st_ino;
}

static const struct record_entries *entries_of(const struct trial *trial)
{
	struct record_file *file = trial->file;

	if (!file->was_read)
		file->entries = record_read(trial->fd, file->format, trial->the_case->reserve_ns);
	file->was_read = true;
	return &file->entries;
}

/* What follows @folder in @path, or NULL. */
static const char *path_below(const char *path, const char *folder)
{
	char __autofree *real = realpath(folder, NULL);
	size_t length = real && real[1] ? strlen(real) : 0;

	return real && !strncmp(path, real, length) && path[length] == '/' ?
	       path + length + 1 : NULL;
}

static bool is_older_than(const struct trial *trial, uint64_t time)
{
	return trial->written <= time + trial->slack_ns;
}

/* Without its object file, a record must at least be named after the source and nothing else. */
static bool has_plain_name(const struct trial *trial)
{
	const char *source = lbasename(trial->the_case->unit->name);
	const char *name = lbasename(trial->file->output), *suffix = strrchr(source, '.') ?: "";
	char __autofree *stem = xstrndup(source, strlen(source) - strlen(suffix));
	char __autofree *twice = concat(source, suffix, NULL);

	return !strcmp(name, source) ||
	       !strcmp(name, trial->file->format == RECORD_GCC ? twice : stem);
}

/* In another folder it may be of another source of that name. clang's count would show that. */
static bool is_in_plain_place(const struct trial *trial)
{
	const struct build_unit *unit = trial->the_case->unit;
	const char *path = trial->file->path;
	char __autofree *beside = xasprintf("%s/%.*s", unit->name[0] == '/' ? "" : unit->folder,
					    (int)(lbasename(unit->name) - unit->name), unit->name);

	if (trial->slack_ns)
		return trial->file->format == RECORD_CLANG;
	return path_below(path, unit->folder) == lbasename(path) ||
	       path_below(path, beside) == lbasename(path);
}

static enum record_origin judge_without_output(struct trial *trial)
{
	if (!has_plain_name(trial) || !is_in_plain_place(trial))
		return refuse(trial, "what was compiled with it is gone");
	if (!is_older_than(trial, time_of(trial->the_case->binary)))
		return refuse(trial, "it is newer than the program");
	return ORIGIN_LIKELY;
}

/*
 * The unit's producer shows that gcc wrote a record, and it did so before it ran the assembler. So
 * this is that record unless it is newer than the output.
 */
static enum record_origin judge_gcc(struct trial *trial, int object, int program)
{
	uint64_t assembled = binary_stamp(object).mtime;

	if (object >= 0 && is_older_than(trial, assembled) && has_the_code(trial, object))
		return ORIGIN_PROVEN;
	if (program >= 0 && is_the_module(trial, program) &&
	    (object < 0 || assembled < trial->written))
		return is_older_than(trial, binary_stamp(program).mtime) ?
		       ORIGIN_PROVEN : refuse(trial, "it is newer than the program");
	if (object >= 0 || program >= 0)
		return refuse(trial, "it is of other code");
	return judge_without_output(trial);
}

static bool has_same_version(const struct trial *trial)
{
	const struct record_entries *entries = entries_of(trial);
	const char *version = entries->count ? entries->items[0].text : "";
	char __autofree *word = concat(" ", version, " ", NULL);

	return strstr(trial->the_case->unit->producer, word);
}

static bool has_same_count(const struct trial *trial)
{
	const struct remark_query *query = trial->the_case->query;

	array_for_each(entry, entries_of(trial)) {
		if (entry->kind == ENTRY_INSTRUCTIONS &&
		    record_function_is(entry->function, query->symbol))
			return entry->number == x86_count_instructions(query->code);
	}
	return false;
}

/*
 * Nothing in a program shows that clang wrote a record, so one may be left from an earlier build.
 * It is closed just after its object file. Where that is no help, its count of the function's
 * instructions must be right, and the lines must not have moved since.
 */
static enum record_origin judge_clang(struct trial *trial, int object, int program)
{
	uint64_t assembled = binary_stamp(object).mtime, linked = time_of(trial->the_case->binary);
	uint64_t edited = time_of(trial->the_case->query->file);
	enum record_origin origin = ORIGIN_PROVEN;

	if (object >= 0 && has_the_code(trial, object)) {
		if (trial->written - assembled <= CLANG_CLOSING_NS && !trial->slack_ns)
			return ORIGIN_PROVEN;
	} else if ((object >= 0 && assembled + CLANG_CLOSING_NS >= trial->written) ||
		   (program >= 0 && !is_the_module(trial, program))) {
		return refuse(trial, "it is of other code");
	} else if (program < 0) {
		origin = judge_without_output(trial);
	}
	if (origin == ORIGIN_OTHER)
		return origin;
	if (trial->written < edited && edited <= linked)
		return refuse(trial, "the source was changed after it, and compiled again");
	return has_same_count(trial) ? origin : refuse(trial, "it is of other code");
}

/* Neither the program nor the record is where it was built, so their times are those of copies. */
static bool is_in_copy(const struct record_file *file, const struct origin_case *the_case)
{
	return strcmp(the_case->binary, the_case->query->module->path) != 0 ?
	       !path_below(file->path, the_case->unit->folder) :
	       the_case->unit->folder[0] == '/' && access(the_case->unit->folder, F_OK);
}

enum record_origin record_origin(struct record_file *file, const struct origin_case *the_case)
{
	int __autoclose fd = binary_open(file->path);
	struct trial trial = {
		the_case, file, fd, binary_stamp(fd).mtime,
		is_in_copy(file, the_case) ? COPYING_NS : 0, "it cannot be read",
	};
	int __autoclose object = open_object(file), __autoclose program = open_program(&trial);
	enum record_origin origin = ORIGIN_OTHER;

	if (fd >= 0)
		origin = file->format == RECORD_GCC ? judge_gcc(&trial, object, program) :
						      judge_clang(&trial, object, program);
	if (origin != ORIGIN_OTHER && !entries_of(&trial)->count)
		origin = refuse(&trial, "it is empty, damaged or too large");
	if (origin != ORIGIN_OTHER && file->format == RECORD_GCC && !has_same_version(&trial))
		origin = refuse(&trial, "it is of another version of gcc");
	if (origin == ORIGIN_OTHER)
		log_debug("remarks: not using %s for %s: %s", file->path, the_case->query->symbol,
			  trial.objection);
	return origin;
}
