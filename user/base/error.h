/* SPDX-License-Identifier: GPL-2.0 */
/* Errors, and the exit status of each. */
#ifndef SEP_BASE_ERROR_H
#define SEP_BASE_ERROR_H

/* The exit statuses of sep and sepreg. Scripts rely on the numbers. */
enum status {
	STATUS_OK	= 0,
	STATUS_FAILED	= 1,
	STATUS_USAGE	= 2,
	STATUS_BUSY	= 3,
	STATUS_DRIVER	= 4,
	STATUS_DENIED	= 5,
	STATUS_PROGRAM	= 6,
	STATUS_GREW	= 7,
};

/* What happened, its cause and what to do next, on their way up to main(). */
struct error {
	enum status status;
	int program_status;	/* with STATUS_PROGRAM, as a shell gives it; 0 if unknown */
	char text[8192];
};

/* Returns -1, for "return error_set(...)", and keeps errno. Pass users' text through quoted(). */
__attribute__((format(printf, 3, 4)))
int error_set(struct error *err, enum status status, const char *format, ...);

/* Prints "PROGRAM: TEXT" to stderr and returns the exit status. */
int error_print(const struct error *err);

/* STATUS_DENIED for an errno that means "not permitted", else STATUS_FAILED. */
enum status status_of_errno(int errnum);

#endif
