// SPDX-License-Identifier: GPL-2.0
#include "remote/address.h"

#include <ctype.h>

#include "base/text.h"
#include "base/util.h"

#define SCHEME "ssh:"

/* ssh would take a leading dash for an option, and can hand these parts to a shell. */
static bool take_part(char *part, size_t size, const char *start, const char *end,
		      const char *punctuation)
{
	if (end == start || (size_t)(end - start) >= size || *start == '-')
		return false;
	for (const char *at = start; at < end; at++)
		if (!isalnum((unsigned char)*at) && !strchr(punctuation, *at))
			return false;
	memcpy(part, start, (size_t)(end - start));
	return true;
}

static bool take_port(struct address *address, const char *text)
{
	size_t digits = strspn(text, "0123456789");
	uint64_t port;

	return !text[digits] && parse_u64(text, &port) && port && port <= UINT16_MAX &&
	       take_part(address->port, sizeof(address->port), text, text + digits, "");
}

static bool split(struct address *address, const char *text)
{
	const char *at = strrchr(text, '@'), *host = at ? at + 1 : text, *end;
	bool bracketed = *host == '[';

	if (at && !take_part(address->user, sizeof(address->user), text, at, "._-+@\\"))
		return false;
	end = strchrnul(host, bracketed ? ']' : ':');
	if ((bracketed && !*end) ||
	    !take_part(address->host, sizeof(address->host), host + bracketed, end, "._-+:%"))
		return false;
	end += bracketed;
	return !*end || (*end == ':' && take_port(address, end + 1));
}

int address_parse(struct address *address, const char *text, struct error *err)
{
	*address = (struct address){};
	if (!strncmp(text, SCHEME, strlen(SCHEME))) {
		const char *rest = text + strlen(SCHEME);

		if (split(address, strncmp(rest, "//", 2) ? rest : rest + 2))
			return 0;
	}
	return error_set(err, STATUS_USAGE,
			 "bad target %s. -target-system takes ssh:[USER@]HOST[:PORT], with an IPv6 address in brackets, and no part may begin with a dash.",
			 quoted(text));
}
