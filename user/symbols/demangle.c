// SPDX-License-Identifier: GPL-2.0
#include "symbols/demangle.h"

#include <setjmp.h>

#include "base/util.h"

#include <libiberty/demangle.h>

#define MAX_DEMANGLED 65536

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
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

static char *demangle_with(demangler_fn *demangler, const char *name)
{
	struct output output;

	output.length = 0;
	if (setjmp(output.too_long))
		return NULL;
	if (!demangler(name, DMGL_PARAMS | DMGL_ANSI, put_text, &output) || !output.length)
		return NULL;
	return xmemdup(output.text, output.length, output.length + 1);
}

char *symbol_demangle(const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	/* Rust's older names are valid C++ ones too. */
	return demangle_with(rust_demangle_callback, name) ?:
	       demangle_with(cplus_demangle_v3_callback, name);
}
