// SPDX-License-Identifier: GPL-2.0
#include "symbols/mangling.h"

#include <ctype.h>
#include <setjmp.h>
#include <sys/param.h>
#include <xxhash.h>

#include "sys/sandbox.h"

#include <libiberty/demangle.h>

#define MAX_DEMANGLED	(256U << 10)
/* Past this libiberty refuses a C++ name, because the stack that it needs has no bound. */
#define MAX_IN_PROCESS	(DEMANGLE_RECURSION_LIMIT / 2)
#define MAX_REFERENCES	24	/* which can multiply the work by 3^8 */

#define BASE_36	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE_62	BASE_36 "abcdefghijklmnopqrstuvwxyz"

typedef int demangler_fn(const char *name, int options, demangle_callbackref put, void *context);

struct output {
	jmp_buf too_long;
	size_t length;
	char text[MAX_DEMANGLED];
};

/* Back-references let a short name expand without practical end. */
static void put_text(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (length > sizeof(output->text) - output->length)
		longjmp(output->too_long, 1);
	if (length)
		memcpy(output->text + output->length, text, length);
	output->length += length;
}

static char *demangle_with(demangler_fn *demangler, const char *name, int options)
{
	struct output output;

	output.length = 0;
	if (setjmp(output.too_long))
		return NULL;
	if (!demangler(name, options | DMGL_PARAMS | DMGL_ANSI, put_text, &output) ||
	    !output.length)
		return NULL;
	return xmemdup(output.text, output.length, output.length + 1);
}

static char *demangle(const char *name, int cxx_options)
{
	/* Rust's older names are valid C++ ones too. */
	return demangle_with(rust_demangle_callback, name, 0) ?:
	       demangle_with(cplus_demangle_v3_callback, name, cxx_options);
}

static void demangle_unbounded(void *name)
{
	char __autofree *text = NULL;

	sandbox_confine();
	text = demangle(name, DMGL_NO_RECURSE_LIMIT);
	if (text)
		sandbox_send(text, strlen(text));
}

/* The reserve is for the whole process, so that many hostile names cannot add up to hours. */
static char *demangle_in_sandbox(char *name)
{
	static uint64_t reserve_ns = 10 * NSEC_PER_SEC;
	uint64_t drawn = MIN(reserve_ns, NSEC_PER_SEC);
	struct sandbox sandbox = { demangle_unbounded, name, -1, NSEC_PER_SEC / 10, &drawn, {} };
	char *text = NULL;

	reserve_ns -= drawn;
	if (drawn && sandbox_run(&sandbox) && sandbox.output.count)
		text = xmemdup(sandbox.output.items, sandbox.output.count,
			       sandbox.output.count + 1);
	reserve_ns += drawn;
	free(sandbox.output.items);
	return text;
}

/* How often @name has @tag, then @least or more of @digits, then an underscore. */
static size_t count_numbers(const char *name, const char *tag, const char *digits, size_t least)
{
	size_t count = 0;

	for (; (name = strstr(name, tag)); name++) {
		const char *number = name + strlen(tag);
		size_t length = strspn(number, digits);

		count += length >= least && number[length] == '_';
	}
	return count;
}

/*
 * Whether libiberty might loop without printing, which put_text() cannot stop.
 * It counts through a Rust binder's lifetimes even where it hides them, and follows every
 * back-reference of a C++ pattern in search of its parameter pack.
 */
static bool may_not_end(const char *name)
{
	if (name[1] == 'R')
		return count_numbers(name, "FG", BASE_62, 2) ||
		       count_numbers(name, "DG", BASE_62, 2);
	return strlen(name) > MAX_IN_PROCESS ||
	       count_numbers(name, "S", BASE_36, 0) + count_numbers(name, "T", BASE_36, 0) >
	       MAX_REFERENCES;
}

char *symbol_demangle(const char *name)
{
	const char *suffix = strchrnul(name, '@');	/* as in "@plt" */
	char __autofree *bare = NULL;
	char *text;

	if (!symbol_is_mangled(name))
		return NULL;
	bare = xstrndup(name, (size_t)(suffix - name));
	text = may_not_end(bare) ? demangle_in_sandbox(bare) : demangle(bare, 0);
	return text && *suffix ? reconcat(text, text, suffix, NULL) : text;
}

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
	char __autofree *text = NULL;

	if (hash || !symbol_is_mangled(name))
		return XXH3_64bits(name, hash ? (size_t)(hash - name) : strlen(name));
	text = name[1] == 'Z' ? cxx_likeness(name) : symbol_demangle(name) ?: xstrdup(name);
	return XXH3_64bits(text, strlen(text));
}
