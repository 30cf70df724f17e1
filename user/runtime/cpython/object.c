// SPDX-License-Identifier: GPL-2.0
#include "runtime/cpython/object.h"

#include <sys/param.h>

#include "base/bytes.h"
#include "runtime/script.h"

#define UNICODE_SUBCLASS	(1U << 28)	/* of tp_flags */
#define MAX_TEXT_SIZE		(1U << 20)
#define REPLACEMENT		0xfffd

static uint64_t type_word(const struct cpython_reader *reader, uint64_t object, uint32_t offset)
{
	uint64_t type = memory_word(reader->memory, object + reader->version->object_type);

	return memory_word(reader->memory, type + offset);
}

bool cpython_has_type(const struct cpython_reader *reader, uint64_t object, const char *name)
{
	char found[16];

	return memory_text(reader->memory, type_word(reader, object, reader->version->type_name),
			   found, sizeof(found)) && !strcmp(found, name);
}

char *cpython_copy(const struct cpython_reader *reader, uint64_t start, size_t size, uint64_t *hash)
{
	char *copy = memory_copy(reader->memory, start, roundup(size, 8));
	uint64_t word;

	*hash = sep_script_hash(0, size);
	for (size_t at = sep_cpython_hashed_from(size); copy && at < size; at += sizeof(word)) {
		memcpy(&word, copy + at, sizeof(word));
		*hash = sep_script_hash(*hash, word);
	}
	return copy;
}

/* Python keeps a byte of a path that is not UTF-8 as one of the low surrogates. */
static char *put_character(char *to, uint32_t character)
{
	unsigned int more;

	if ((character && character < 0x80) || (character >= 0xdc80 && character <= 0xdcff)) {
		*to++ = (char)character;
		return to;
	}
	if (!character || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
		character = REPLACEMENT;
	more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
	*to++ = (char)(0xff80 >> more | character >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return to;
}

char *cpython_text(const struct cpython_reader *reader, uint64_t object, uint64_t *hash)
{
	const struct sep_cpython_layout *layout = &reader->version->layout;
	struct sep_cpython_text text =
		sep_cpython_text(&(struct sep_script_env){ reader->memory }, layout, object,
				 memory_word(reader->memory, object + layout->text_state),
				 memory_word(reader->memory, object + layout->text_length));
	char utf8[SCRIPT_MAX_TEXT], *end = utf8;
	char __autofree *copy = NULL;
	struct bytes rest;

	if (type_word(reader, object, reader->version->type_flags) & UNICODE_SUBCLASS &&
	    (text.width == 1 || text.width == 2 || text.width == 4) && text.size <= MAX_TEXT_SIZE)
		copy = cpython_copy(reader, text.start, text.size, hash);
	if (!copy)
		return NULL;
	rest = (struct bytes){ (uint8_t *)copy, text.size };
	while (rest.left && end + 4 < utf8 + sizeof(utf8))
		end = put_character(end, (uint32_t)bytes_number(&rest, text.width));
	*end = '\0';
	return xstrdup(utf8);
}
