// SPDX-License-Identifier: GPL-2.0
#include "symbols/mangling.h"

#include <ctype.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/util.h"
#include "symbols/demangle.h"

const char *symbol_rust_hash(const char *name)
{
	if (strncmp(name, "_ZN", 3) != 0)
		return NULL;
	for (const char *at = name; (at = strstr(at, "17h")); at++) {
		if (strspn(at + 3, "0123456789abcdef") == RUST_HASH_DIGITS &&
		    at[3 + RUST_HASH_DIGITS] == 'E')
			return at + 2;
	}
	return NULL;
}

bool symbol_is_rust(const char *name)
{
	return !strncmp(name, "_R", 2) || symbol_rust_hash(name);
}

const char *symbol_variant(const char *name)
{
	size_t length = strcspn(name, ".@");

	if (strncmp(name, "_Z", 2) != 0 || length < 6 || symbol_rust_hash(name))
		return "";
	if (!strncmp(name + length - 4, "D0Ev", 4))
		return "deleting";
	if (!strncmp(name + length - 4, "D2Ev", 4) || strstr(name, "C2E") || strstr(name, "C2I"))
		return "base object";
	return "";
}

/* It leaves out the mark of a static function, and the form of a constructor or destructor. */
static char *cxx_likeness(const char *name)
{
	char *text = xstrdup(name), *out = text;

	for (const char *at = name; *at; at++) {
		if (*at != 'L' && !(isdigit((unsigned char)*at) && strchr("CD", at[-1])))
			*out++ = *at;
	}
	*out = '\0';
	return text;
}

uint64_t symbol_likeness(const char *name)
{
	const char *hash = symbol_rust_hash(name);
	uint64_t likeness;
	char *text;

	if (hash || !symbol_is_mangled(name))
		return XXH3_64bits(name, hash ? (size_t)(hash - name) : strlen(name));
	text = name[1] == 'Z' ? cxx_likeness(name) : symbol_demangle(name) ?: xstrdup(name);
	likeness = XXH3_64bits(text, strlen(text));
	free(text);
	return likeness;
}
