// SPDX-License-Identifier: GPL-2.0
#include "cli/translation.h"

#include "base/varargs.h"

const char *translation_keep(struct translation *line, const char *format, ...)
{
	char *text = format_varargs(format);

	*array_push(&line->made) = text;
	return text;
}

int translation_add(struct translation *line, const char *word, const char *value)
{
	word_list_add(&line->words, word);
	if (value)
		word_list_add(&line->words, value);
	return 0;
}

int translation_note(struct translation *line, const char *format, ...)
{
	char *text = format_varargs(format);

	*array_push(&line->made) = text;
	array_for_each(note, &line->notes)
		if (!strcmp(*note, text))
			return 0;
	word_list_add(&line->notes, text);
	return 0;
}

const struct typed *translation_find(const struct translation *line, int id)
{
	for (size_t i = line->typed.count; i--;)
		if (line->typed.items[i].id == id)
			return &line->typed.items[i];
	return NULL;
}

int translation_keyword(const struct typed *typed, struct error *err)
{
	return keywords_find(option_table[typed->id].keywords, typed->value, err);
}

const char *translation_text(struct translation *line)
{
	char *text = NULL;

	for (size_t i = 1; i < line->words.count; i++)
		args_append_word(&text, line->words.items[i]);
	*array_push(&line->made) = text;
	return text ?: "";
}

void translation_free(struct translation *line)
{
	array_for_each(text, &line->made)
		free(*text);
	free(line->made.items);
	free(line->typed.items);
	free(line->folders.items);
	free(line->inputs.items);
	free(line->words.items);
	free(line->notes.items);
}

int rewrite_as_alias(struct translation *line, const struct typed *typed,
		     struct error *err __attribute__((unused)))
{
	return translation_add(line, option_table[typed->id].means, typed->value);
}

int rewrite_as_note(struct translation *line, const struct typed *typed,
		    struct error *err __attribute__((unused)))
{
	return translation_note(line, "-%s has no effect: %s.", typed->name,
				option_table[typed->id].help);
}

/* For a default, and for an option that another's function looks up. */
int rewrite_as_nothing(struct translation *line __attribute__((unused)),
		       const struct typed *typed __attribute__((unused)),
		       struct error *err __attribute__((unused)))
{
	return 0;
}
