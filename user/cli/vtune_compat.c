// SPDX-License-Identifier: GPL-2.0
#include "cli/habits.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/args.h"
#include "cli/options.h"
#include "collect/identity.h"
#include "collect/say.h"
#include "output/report.h"

enum habit { HABIT_COLLECT = NR_OPTIONS, HABIT_COMMAND, HABIT_FOLDER, HABIT_PASS_THRU };

static const struct arg_option habits[] = {
	{ "collect", HABIT_COLLECT, ARG_REQUIRED },
	{ "command", HABIT_COMMAND, ARG_REQUIRED },
	{ "r", HABIT_FOLDER, ARG_REQUIRED },
	{ "result-dir", HABIT_FOLDER, ARG_REQUIRED },
	{ "run-pass-thru", HABIT_PASS_THRU, ARG_REQUIRED },
	{}
};

struct respelling {
	struct word_list words;
	bool changed, collects, passes_thru;
	const char *folder;
};

/* These last as long as the process. */
static char *analysis_word, *result_path, *made_folder;
static char **respelt;

static const char *without_cpu(const char *analysis)
{
	static const char *const cpus[] = { "core2", "atom", "nehalem", "nhm", "wsm", "snb", "ivb",
					    "hsw", "bdw", "skl", "slm", "knc", "knl" };
	size_t length = strcspn(analysis, "_-");

	for (size_t i = 0; analysis[length] && i < ARRAY_SIZE(cpus); i++) {
		if (strlen(cpus[i]) == length && !strncasecmp(analysis, cpus[i], length))
			return analysis + length + 1;
	}
	return analysis;
}

static int take_collect(struct respelling *out, const char *analysis, struct error *err)
{
	if (out->collects)
		return error_set(err, STATUS_USAGE, "'-collect' is given twice. Give it once.");
	out->collects = true;
	analysis_word = xasprintf("-atype=%s", without_cpu(analysis));
	*array_push(&out->words) = "-start";
	*array_push(&out->words) = analysis_word;
	return 0;
}

static int take_command(struct respelling *out, const char *verb, struct error *err)
{
	static const char *const commands[] = { "-stop", "-pause", "-resume", "-status", "-mark",
						"-cancel" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(verb, commands[i] + 1)) {
			*array_push(&out->words) = commands[i];
			return 0;
		}
	}
	return error_set(err, STATUS_USAGE,
			 "unknown command %s. -command takes stop, pause, resume, status, mark or cancel.",
			 quoted(verb));
}

static int take_habit(struct respelling *out, int id, const char *value, struct error *err)
{
	out->changed = true;
	if (id == HABIT_COLLECT)
		return take_collect(out, value, err);
	if (id == HABIT_COMMAND)
		return take_command(out, value, err);
	if (id == HABIT_PASS_THRU) {
		out->passes_thru = true;
		return !strcmp(value, "--no-altstack") ? 0 :
		       error_set(err, STATUS_USAGE,
				 "cannot pass %s through: sep puts nothing into the program. Leave -run-pass-thru out.",
				 quoted(value));
	}
	if (!value[0])
		return error_set(err, STATUS_USAGE, "'' is not a folder. Give -r one, as in -r run1.");
	if (out->folder && strcmp(out->folder, value) != 0)
		return error_set(err, STATUS_USAGE, "-r is given twice, as %s and %s. Give it once.",
				 quoted(out->folder), quoted(value));
	out->folder = value;
	return 0;
}

static bool is_habit(char *word)
{
	char *words[3] = { word, word };
	struct error ignored;

	return args_next(&(struct args){ .options = habits, .next = words }, &ignored) > 0;
}

/* Our own options are stepped over with their values. What is wrong with one is said later. */
static int scan(struct respelling *out, char **next, struct error *err)
{
	while (*next) {
		bool habit = is_habit(*next);
		struct args args = { .options = habit ? habits : options_table(), .next = next };
		int id = args_next(&args, err);

		while (id == OPT_TARGET_PID && *args.next && isdigit((unsigned char)**args.next))
			args.next++;
		if (habit && (id == ARGS_ERROR || take_habit(out, id, args.value, err)))
			return -1;
		if (id == ARGS_WORD && out->collects)
			*array_push(&out->words) = "--";
		if (id == ARGS_ERROR || id == ARGS_REST || id == CMD_HELP ||
		    (id == ARGS_WORD && out->collects))
			break;
		for (; next < args.next; next++) {
			if (!habit)
				*array_push(&out->words) = *next;
		}
	}
	do
		*array_push(&out->words) = *next;
	while (*next++);
	return 0;
}

static void insert(struct word_list *words, size_t at, const char *word)
{
	array_push(words);
	memmove(words->items + at + 1, words->items + at, (words->count - 1 - at) * sizeof(word));
	words->items[at] = word;
}

/* A collection that never began, or was cancelled, leaves no empty folder. */
static void remove_if_empty(void)
{
	struct identity invoker;
	struct error ignored;

	identity_of_invoker(&invoker);
	if (!identity_borrow(&invoker, &ignored)) {
		rmdir(made_folder);
		identity_return(&invoker);
	}
	identity_free(&invoker);
}

static int make_folder(const char *folder, struct error *err)
{
	struct identity invoker;
	int result, errnum = 0;

	identity_of_invoker(&invoker);
	result = identity_borrow(&invoker, err);
	if (!result) {
		errnum = mkdir(folder, 0777) ? errno : 0;
		identity_return(&invoker);
	}
	identity_free(&invoker);
	if (result || errnum == EEXIST)
		return result;
	if (errnum)
		return error_set(err, status_of_errno(errnum) == STATUS_DENIED ? STATUS_DENIED :
										 STATUS_USAGE,
				 "cannot create the folder %s: %s. Choose another place with -r.",
				 quoted(folder),
				 errnum == ENOENT ? "its parent does not exist" : strerror(errnum));
	made_folder = xstrdup(folder);
	atexit(remove_if_empty);
	return 0;
}

/* With @literal, as -out must be given it, which expands %h and %p. */
static char *path_in(const char *folder, bool literal)
{
	char *path = xmalloc(2 * strlen(folder) + sizeof(".//" RESULT_FILE));
	char *at = stpcpy(path, folder[0] == '-' ? "./" : "");

	for (; *folder; folder++) {
		*at++ = *folder;
		if (*folder == '%' && literal)
			*at++ = '%';
	}
	stpcpy(at, at[-1] == '/' ? RESULT_FILE : "/" RESULT_FILE);
	return path;
}

static int place_result(struct respelling *out, const struct options *options, struct error *err)
{
	enum option command = options->command;
	bool creates = command == CMD_START || command == CMD_COUNT;
	bool reads = command == CMD_REPORT || command == CMD_EXPORT || command == CMD_FINALIZE;
	const struct report_kind *kind;

	result_path = path_in(out->folder, !reads);
	switch (command) {
	case CMD_STATUS:
	case CMD_HELP:
		return 0;
	case CMD_REPORT:
		kind = report_find_kind(options->values[CMD_REPORT], err);
		if (!kind)
			return -1;
		insert(&out->words, kind->flags & REPORT_FUNCTION ? out->words.count - 1 : 1,
		       result_path);
		return 0;
	case CMD_EXPORT:
	case CMD_FINALIZE:
		insert(&out->words, 1, result_path);
		return 0;
	case CMD_START:
	case CMD_COUNT:
	case CMD_STOP ... CMD_CANCEL:
	case CMD_RELEASE:
		if (options->names[OPT_OUT])
			return error_set(err, STATUS_USAGE,
					 "'-r' and '-out' both name the result. Give one of them.");
		insert(&out->words, 1, "-out");
		insert(&out->words, 2, result_path);
		return creates ? make_folder(out->folder, err) : 0;
	default:
		return error_set(err, STATUS_USAGE, "'-r' does not go with -%s. 'sep -help' shows what does.",
				 options->names[command]);
	}
}

int habits_respell(char ***argv, struct error *err)
{
	struct options options = {};
	struct respelling out = {};
	int result;

	*array_push(&out.words) = (*argv)[0];
	result = (*argv)[0] ? scan(&out, *argv + 1, err) : 0;
	if (!result && out.changed)
		result = options_parse(&options, (char **)out.words.items, err);
	if (!result && out.folder)
		result = place_result(&out, &options, err);
	if (!result && out.passes_thru && !options.names[OPT_QUIET])
		say("-run-pass-thru=--no-altstack is not needed: sep gives the program no signal handler or stack.");
	options_free(&options);
	if (result || !out.changed) {
		free(out.words.items);
		return result;
	}
	respelt = (char **)out.words.items;
	*argv = respelt;
	return 0;
}
