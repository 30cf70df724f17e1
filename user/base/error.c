// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *err, enum status status, const char *format, ...)
{
	/* Formatted aside, so that a caller can wrap err->text in more words. */
	char text[sizeof(err->text)];
	int errnum = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(err->text, text, strlen(text) + 1);
	err->status = status;
	errno = errnum;
	return -1;
}

int error_print(const struct error *err)
{
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, err->text);
	return err->status;
}

enum status status_of_errno(int errnum)
{
	return errnum == EACCES || errnum == EPERM ? STATUS_DENIED : STATUS_FAILED;
}
