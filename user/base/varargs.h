/* SPDX-License-Identifier: GPL-2.0 */
/* For functions that take a printf format. */
#ifndef SEP_BASE_VARARGS_H
#define SEP_BASE_VARARGS_H

#include <stdarg.h>

#include "base/util.h"

/* The text that the calling function's @format makes of its variable arguments. To be freed. */
#define format_varargs(format) ({		\
	va_list args_;				\
	char *text_;				\
						\
	va_start(args_, format);		\
	text_ = xvasprintf(format, args_);	\
	va_end(args_);				\
	text_;					\
})

#endif
