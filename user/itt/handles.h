/* SPDX-License-Identifier: GPL-2.0 */
/* The library's domains and strings, and their names in the shared memory. Nothing here locks. */
#ifndef SEP_ITT_HANDLES_H
#define SEP_ITT_HANDLES_H

#include "itt/abi.h"
#include "itt/shared.h"

/* One text always gives the same handle, which is never freed. NULL for a NULL @text. */
struct itt_domain *handles_domain(const char *text);
struct itt_string *handles_string(const char *text);
/* Named after the code at @address. */
struct itt_string *handles_function(const void *address);

/* Of at most @length bytes of @text. */
uint32_t handles_share(const char *text, size_t length);

/* The name of a handle's @text, which is shared when it is first used and then kept in *@name. */
static inline uint32_t handles_name(const char *text, uint32_t *name)
{
	uint32_t known = __atomic_load_n(name, __ATOMIC_ACQUIRE);

	if (!known && text) {
		known = handles_share(text, ITT_MAX_NAME);
		__atomic_store_n(name, known, __ATOMIC_RELEASE);
	}
	return known;
}

#endif
