/* SPDX-License-Identifier: GPL-2.0 */
/* Files by build ID from the debuginfod servers that the user has named, if any. */
#ifndef SEP_SYMBOLS_DEBUGINFOD_H
#define SEP_SYMBOLS_DEBUGINFOD_H

#include <stdbool.h>

struct downloads {
	bool enabled;	/* cleared when a server fails or the user interrupts */
	/* Optional: called now and then while one lasts, and with NULL after it. */
	void (*progress)(const char *build_id);
};

enum download_kind {
	DOWNLOAD_BINARY,
	DOWNLOAD_DEBUG,
};

/* DEBUGINFOD_URLS is set, and no blocked signal is waiting to end us. */
bool download_is_wanted(void);

/* The path of the file in the user's cache, to be freed, or NULL. Its contents are unchecked. */
char *download(struct downloads *downloads, enum download_kind kind, const char *build_id);

#endif
