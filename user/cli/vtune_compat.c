// SPDX-License-Identifier: GPL-2.0
#include "cli/vtune_compat.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/args.h"
#include "cli/options.h"
#include "report/kinds.h"
#include "sys/credentials.h"

static char *made_folder;	/* for remove_if_empty() */

static const char *keep(struct translation *out, char *word)
{
	*array_push(&out->made) = word;
	return word;
}

/* Old VTune analyses begin with a CPU's name, as in snb-general-exploration. */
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

static int take_collect(struct translation *out, const char *analysis, struct error *err)
{
	if (out->collects)
		return error_set(err, STATUS_USAGE, "'-collect' is given twice. Give it once.");
	out->collects = true;
	*array_push(&out->words) = "-start";
	*array_push(&out->words) = keep(out, xasprintf("-atype=%s", without_cpu(analysis)));
	return 0;
}

static int take_command(struct translation *out, const char *verb, struct error *err)
{
	const struct keywords *verbs = option_table[OPT_VTUNE_COMMAND].keywords;
	int index = keywords_find(verbs, verb, err);

	if (index < 0)
		return -1;
	*array_push(&out->words) = keep(out, xasprintf("-%s", ((const char **)verbs->rows)[index]));
	return 0;
}

static int take_option(struct translation *out, int id, const char *value, struct error *err)
{
	out->changed = true;
	if (id == OPT_VTUNE_COLLECT)
		return take_collect(out, value, err);
	if (id == OPT_VTUNE_COMMAND)
		return take_command(out, value, err);
	if (id == OPT_VTUNE_PASS_THRU) {
		out->passes_thru = true;
		return !strcmp(value, "--no-altstack") ? 0 :
		       error_set(err, STATUS_USAGE,
				 "cannot pass %s through: sep puts nothing into the program. Leave -run-pass-thru out.",
				 quoted(value));
	}
	if (!value[0])
		return error_set(err, STATUS_USAGE, "'' is not a folder. Give -r one, as in -r run1.");
	if (out->folder && strcmp(out->folder, value) != 0)
		return error_set(err, STATUS_USAGE,
				 "-r is given twice, as %s and %s. Give it once.",
				 quoted(out->folder), quoted(value));
	out->folder = value;
	return 0;
}

/* Replaces VTune's options, and copies sep's own as they are: options_parse() checks those. */
static int scan(struct translation *out, char **next, struct error *err)
{
	while (*next) {
		struct args args = { option_table, NR_OPTIONS, .next = next };
		int id = args_next(&args, err);
		bool is_vtune = id > CMD_HELP && !option_table[id].commands;

		while (id == OPT_TARGET_PID && *args.next && isdigit((unsigned char)**args.next))
			args.next++;
		if (is_vtune && take_option(out, id, args.value, err))
			return -1;
		if (id == ARGS_WORD && out->collects)
			*array_push(&out->words) = "--";
		if (id == ARGS_ERROR || id == ARGS_REST || id == CMD_HELP ||
		    (id == ARGS_WORD && out->collects))
			break;
		for (; next < args.next; next++) {
			if (!is_vtune)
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
	struct credentials invoker;

	credentials_of_invoker(&invoker);
	if (!credentials_borrow(&invoker, NULL)) {
		rmdir(made_folder);
		credentials_return(&invoker);
	}
	credentials_free(&invoker);
}

static int make_folder(const char *folder, struct error *err)
{
	struct credentials invoker;
	int result, errnum = 0;

	credentials_of_invoker(&invoker);
	result = credentials_borrow(&invoker, err);
	if (!result) {
		errnum = mkdir(folder, 0777) ? errno : 0;
		credentials_return(&invoker);
	}
	credentials_free(&invoker);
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

/* FOLDER/result.tb7. With @literal each % is doubled, since -out expands %h and %p. */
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

static int add_result_path(struct translation *out, const struct options *options,
			   struct error *err)
{
	enum option command = options->command;
	bool creates = command == CMD_START || command == CMD_COUNT;
	bool reads = command == CMD_REPORT || command == CMD_EXPORT || command == CMD_FINALIZE;
	const char *result_path = keep(out, path_in(out->folder, !reads));
	const struct report_kind *kind;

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
		return error_set(err, STATUS_USAGE, "'-r' does not go with -%s. Leave it out.",
				 options->names[command]);
	}
}

int vtune_translate(struct translation *out, char **argv, struct error *err)
{
	struct options options = {};
	int result;

	*out = (struct translation){};
	*array_push(&out->words) = argv[0] ?: "sep";
	result = scan(out, argv + !!argv[0], err);
	if (!result && out->changed)
		result = options_parse(&options, (char **)out->words.items, err);
	if (!result && out->folder)
		result = add_result_path(out, &options, err);
	if (!result && out->passes_thru && !options.names[OPT_QUIET])
		log_info("-run-pass-thru=--no-altstack is not needed: sep gives the program no signal handler or stack.");
	options_free(&options);
	return result;
}

void vtune_free(struct translation *out)
{
	array_for_each(word, &out->made)
		free(*word);
	free(out->made.items);
	free(out->words.items);
}
