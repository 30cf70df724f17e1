// SPDX-License-Identifier: GPL-2.0
/*
 * These take the place of libiberty's, which walk the format themselves to size the
 * result, and lose their place among the arguments at a length such as that of %zu.
 */
#include <stdio.h>

#include "base/varargs.h"

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		xmalloc_failed(0);
	return text;
}

char *xasprintf(const char *format, ...)
{
	return format_varargs(format);
}
