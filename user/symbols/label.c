// SPDX-License-Identifier: GPL-2.0
#include "symbols/label.h"

#include "base/text.h"
#include "symbols/mangling.h"

char *label_qualify(const char *name, const char *qualifier)
{
	char *plain = symbol_demangle(name) ?: xstrdup(name);

	if (!qualifier[0])
		return plain;
	/* Type arguments stand as they do in the source. */
	if (qualifier[0] == '<' && ends_with(qualifier, ">") && !ends_with(plain, ">"))
		return reconcat(plain, plain, qualifier, NULL);
	return reconcat(plain, plain, " (", qualifier, ")", NULL);
}

char *label_next_other(const char **others, const char **qualifier)
{
	const char *end = strchrnul(*others, '\n');
	char *name, *tab;

	if (!**others)
		return NULL;
	name = xstrndup(*others, (size_t)(end - *others));
	*others = end + !!*end;
	tab = strchrnul(name, '\t');
	*qualifier = tab + !!*tab;
	*tab = '\0';
	return name;
}

char *label_of_symbol(const struct symbol *symbol)
{
	char *label = label_qualify(symbol->name,
				    symbol->is_ambiguous ? symbol->origin ?: "" : "");
	const char *others = symbol->others, *qualifier;
	uint32_t shown = 0;
	char *name;

	while (shown < symbol->nr_others && shown + 1 < LABEL_MAX_NAMES &&
	       (name = label_next_other(&others, &qualifier))) {
		char __autofree *part = label_qualify(name, qualifier);

		text_append(&label, LABEL_SEPARATOR, "%s", part);
		free(name);
		shown++;
	}
	if (shown < symbol->nr_others)
		text_append(&label, LABEL_SEPARATOR, "%u more", symbol->nr_others - shown);
	return label;
}
