// SPDX-License-Identifier: GPL-2.0
#include "symbols/aliases.h"

#include <ctype.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/idmap.h"
#include "symbols/mangling.h"
#include "tb7/format.h"

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !memcmp(text, word, length);
}

/* The words that the C library and the kernel put into their own names for a function. */
static bool is_decoration(const char *text, size_t length)
{
	static const char *const words[] = {
		"", "GI", "EI", "IO", "libc", "new", "old", "compat", "alias", "internal",
		"x64", "x32", "ia32", "do", "se", "pi",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (is_word(text, length, words[i]))
			return true;
	}
	return strspn(text, "0123456789") >= length;
}

/* "__GI___libc_open64" has the same key as "open". */
static uint64_t c_alias_key(const char *name)
{
	bool reserved = name[0] == '_';
	uint64_t hash = 0;

	for (const char *word = name, *end; *word; word = end + !!*end) {
		size_t length;

		end = strchrnul(word, '_');
		length = (size_t)(end - word);
		if (reserved && is_decoration(word, length))
			continue;
		if (reserved && length > 2 && !memcmp(end - 2, "64", 2))
			length -= 2;
		/* The C library has one body for both, in each of its forms. */
		if (reserved && is_word(word, length, "memmove"))
			hash = XXH64("memcpy", strlen("memcpy"), hash);
		else
			hash = XXH64(word, length, hash);
	}
	return hash;
}

/* The complete and the base object's constructor are one, and so are the destructors. */
static uint64_t cxx_alias_key(char *name)
{
	for (char *at = name + 2; *at; at++) {
		if (*at == '2' && strchr("CD", at[-1]) && !isdigit((unsigned char)at[1]))
			*at = '1';
	}
	return XXH64(name, strlen(name), 0);
}

/* Names with the same key are taken for aliases. Statics of one name from two files are not. */
static struct idmap_key alias_key(const struct alias *alias)
{
	char __autofree *name = xstrdup(alias->name);
	char *ending = strstr(name, ".localalias") ?: strstr(name, ".cold");
	struct idmap_key key = {};

	if (ending)
		*ending = '\0';
	if (symbol_is_rust(name))
		key.first = XXH64(name, strlen(name), 0);
	else
		key.first = symbol_is_mangled(name) ? cxx_alias_key(name) : c_alias_key(name);
	if (alias->is_ambiguous && alias->binding == ALIAS_LOCAL)
		key.second = XXH64(alias->origin, strlen(alias->origin), 0);
	return key;
}

/* Whether by their names and bindings the aliases are more than one function. */
static bool look_folded(const struct alias *aliases, size_t count, enum folding folding)
{
	struct idmap __cleanup(idmap_free) keys = {}, globals = {};
	size_t functions = 0;

	for (const struct alias *alias = aliases; alias < aliases + count; alias++) {
		struct idmap_key key = alias_key(alias);
		bool plain = !symbol_is_mangled(alias->name);

		if (plain && alias->binding == ALIAS_WEAK && folding != FOLDING_ANY)
			continue;
		if (plain && alias->binding == ALIAS_GLOBAL && folding == FOLDING_STATICS)
			idmap_get(&globals, key.first, key.second);
		else
			idmap_get(&keys, key.first, key.second);
	}
	array_for_each(key, &keys.keys)
		functions += !idmap_has(&globals, key->first, key->second);
	return functions + !!globals.keys.count > 1;
}

/* Fills @chosen with the first alias of each definition, and with @by_name of each key. */
static size_t choose(const struct alias *aliases, size_t count, bool by_name, struct alias *chosen)
{
	struct idmap __cleanup(idmap_free) definitions = {}, keys = {};
	size_t nr_chosen = 0;

	for (const struct alias *alias = aliases; alias < aliases + count; alias++) {
		size_t known = definitions.keys.count;
		struct idmap_key key = alias_key(alias);

		if (!alias->definition)
			continue;
		idmap_get(&keys, key.first, key.second);
		if (idmap_get(&definitions, (uintptr_t)alias->definition, key.second) == known)
			chosen[nr_chosen++] = *alias;
	}
	for (const struct alias *alias = aliases; by_name && alias < aliases + count; alias++) {
		size_t known = keys.keys.count;
		struct idmap_key key = alias_key(alias);

		if (idmap_get(&keys, key.first, key.second) == known)
			chosen[nr_chosen++] = *alias;
	}
	return nr_chosen;
}

static int compare_aliases(const void *left, const void *right)
{
	const struct alias *a = left, *b = right;

	return strcmp(a->name, b->name) ?: strcmp(a->origin, b->origin);
}

/* A line for each alias, for as many as fit in one of a file's texts. */
static char *join(const struct alias *aliases, size_t count)
{
	byte_buffer text = {};

	for (const struct alias *alias = aliases; alias < aliases + count; alias++) {
		bool qualified = alias->is_ambiguous && alias->origin[0];
		char __autofree *line = xasprintf("%s%s%s\n", alias->name, qualified ? "\t" : "",
						  qualified ? alias->origin : "");

		if (text.count + strlen(line) <= TB7_MAX_TEXT)
			buffer_put(&text, line, strlen(line));
	}
	*array_push(&text) = '\0';
	return (char *)text.items;
}

char *aliases_describe(const struct alias *aliases, size_t count, enum folding folding, bool proven,
		       struct symbol *symbol)
{
	struct alias __autofree *chosen = xcalloc(count, sizeof(*chosen));
	const struct alias *first = aliases;
	size_t nr_chosen = 0;
	char *others = NULL;

	if (count > 1)
		nr_chosen = choose(aliases, count, !proven && look_folded(aliases, count, folding),
				   chosen);
	if (nr_chosen > 1) {
		array_sort(chosen, nr_chosen, sizeof(*chosen), compare_aliases);
		first = chosen;
		others = join(chosen + 1, nr_chosen - 1);
	}
	symbol->name = first->name;
	symbol->origin = first->origin;
	symbol->is_ambiguous = first->is_ambiguous;
	symbol->is_copy = first->is_copy;
	symbol->others = others;
	symbol->nr_others = others ? (uint32_t)nr_chosen - 1 : 0;
	return others;
}
