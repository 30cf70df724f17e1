/* SPDX-License-Identifier: GPL-2.0 */
/* A command line on its way from what was typed to sep's own words. */
#ifndef SEP_CLI_TRANSLATION_H
#define SEP_CLI_TRANSLATION_H

#include "cli/options.h"

/* An option with its value, or a plain word. */
struct typed {
	int id;			/* or ARGS_WORD */
	const char *name, *value;
	char **first;		/* its first word in argv */
	size_t nr_words;	/* there; 0 if @value is not as it was typed */
};

/* What VTune's knobs ask for. They depend on each other, so they are rewritten last. */
struct knobs {
	enum { STACKS_UNSAID, STACKS_OFF, STACKS_ON } stacks;
	bool by_clock, by_branches;
	uint64_t stack_size;
};

struct translation {
	ARRAY(struct typed) typed;
	char **program;			/* or NULL */
	enum option command;
	const char *command_name;
	bool collects;			/* by VTune's words, so it is VTune's line */

	const char *analysis;		/* for -atype */
	const char *abbreviation;	/* for {at} */
	const char *period;		/* perf's -c */
	struct knobs knobs;
	const struct report_kind *kind;
	struct word_list folders;	/* of -r */
	const char *written_folder;	/* of -r or its default, before it is expanded */
	struct word_list inputs;	/* of -i */
	size_t nr_plain;		/* the plain words so far */

	struct word_list words;		/* the new command line */
	struct word_list notes;

	ARRAY(char *) made;		/* the texts that were allocated here */
};

/* Appends the sep words for @typed, or keeps in @line what will become some. */
typedef int rewrite_fn(struct translation *line, const struct typed *typed, struct error *err);

#define CMD_ROW(...)
#define OPT_ROW(...)
#define FOREIGN_ROW(id, goes_with, rewrite, ...) rewrite_fn rewrite;
#include "cli/option_rows.h"

/* A text that lasts as long as @line. */
__attribute__((format(printf, 2, 3)))
const char *translation_keep(struct translation *line, const char *format, ...);
/* Appends @word, and then @value unless that is NULL. Returns 0. */
int translation_add(struct translation *line, const char *word, const char *value);
/* One line for the user, shown if the command is run. Returns 0. */
__attribute__((format(printf, 2, 3)))
int translation_note(struct translation *line, const char *format, ...);
/* The last time that the option @id was typed, or NULL. */
const struct typed *translation_find(const struct translation *line, int id);
/* The row of @typed's value among its option's keywords, as keywords_find() gives it. */
int translation_keyword(const struct typed *typed, struct error *err);
/* The new command line, to show. It lasts as long as @line. */
const char *translation_text(struct translation *line);
void translation_free(struct translation *line);

static inline bool translation_launches(const struct translation *line)
{
	return line->program || translation_find(line, OPT_APP);
}

#endif
