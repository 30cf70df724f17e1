/* SPDX-License-Identifier: GPL-2.0 */
/* The terminal on stdout, taken over and given back as it was. */
#ifndef SEP_COLLECT_TOP_SCREEN_H
#define SEP_COLLECT_TOP_SCREEN_H

#include <stdbool.h>
#include <termios.h>

struct screen {
	bool entered;
	bool has_keys;		/* they come from stdin, one by one and without echo */
	struct termios modes;	/* as they were */
};

/* Whether stdout is a terminal that can be drawn on. */
bool screen_is_there(void);
/* Does nothing in the background. */
void screen_enter(struct screen *screen, bool with_keys);
void screen_leave(struct screen *screen);

/* Replaces what is shown with the lines of @text, which fit. */
void screen_show(const char *text);

#endif
