// SPDX-License-Identifier: GPL-2.0
#include "doctor/finding.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/varargs.h"

void finding_say(struct finding *finding, enum finding_level level, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	finding->level = MAX(finding->level, level);
	text_append(&finding->text, " ", "%s", text);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	if (!finding->remedy || !strstr(finding->remedy, text))
		text_append(&finding->remedy, " ", "%s", text);
}

/* A full stop inside quotes ends nothing, and an apostrophe inside a word opens none. */
static size_t first_sentence(const char *message)
{
	bool in_quotes = false;
	size_t i;

	for (i = 0; message[i]; i++) {
		if (message[i] == '\'')
			in_quotes = !in_quotes && (!i || !isalnum((unsigned char)message[i - 1]));
		else if (!in_quotes && message[i] == '.' && isspace((unsigned char)message[i + 1]))
			return i + 1;
	}
	return i;
}

void finding_state(struct finding *finding, enum finding_level level, const char *message)
{
	int length = (int)first_sentence(message);

	finding_say(finding, level, "%.*s%s", length, message,
		    length && message[length - 1] == '.' ? "" : ".");
}

void finding_explain(struct finding *finding, enum finding_level level, const char *message)
{
	const char *rest = message + first_sentence(message);

	finding_state(finding, level, message);
	if (*rest)
		finding_advise(finding, "%s", rest + 1);
}
