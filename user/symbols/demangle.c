// SPDX-License-Identifier: GPL-2.0
#include "symbols/demangle.h"

#include <setjmp.h>

#include "symbols/worker.h"

#include <libiberty/demangle.h>

#define MAX_DEMANGLED	(256U << 10)
/* Past this libiberty refuses a C++ name, because the stack that it needs has no bound. */
#define MAX_IN_PROCESS	(DEMANGLE_RECURSION_LIMIT / 2)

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

static void demangle_unbounded(void *name)
{
	char *text;

	worker_confine();
	text = demangle_with(cplus_demangle_v3_callback, name, DMGL_NO_RECURSE_LIMIT);
	if (text)
		worker_send(text, strlen(text));
	free(text);
}

static char *demangle_cxx(char *name)
{
	static uint64_t reserve_ns = 10 * NSEC_PER_SEC;
	struct worker worker = {
		demangle_unbounded, name, -1, NSEC_PER_SEC / 10, &reserve_ns, {},
	};
	char *text = NULL;

	if (strlen(name) <= MAX_IN_PROCESS)
		return demangle_with(cplus_demangle_v3_callback, name, 0);
	if (reserve_ns && worker_run(&worker) && worker.output.count)
		text = xmemdup(worker.output.items, worker.output.count, worker.output.count + 1);
	free(worker.output.items);
	return text;
}

char *symbol_demangle(const char *name)
{
	const char *suffix = strchrnul(name, '@');	/* as in "@plt" */
	char *bare, *text;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	bare = xstrndup(name, (size_t)(suffix - name));
	/* Rust's older names are valid C++ ones too. */
	text = demangle_with(rust_demangle_callback, bare, 0) ?: demangle_cxx(bare);
	free(bare);
	return text && *suffix ? reconcat(text, text, suffix, NULL) : text;
}
