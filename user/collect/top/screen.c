// SPDX-License-Identifier: GPL-2.0
#include "collect/top/screen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/terminal.h"

/* The other page, no cursor and no wrapping; and the reverse. */
#define ENTER		"\033[?1049h\033[?25l\033[?7l"
#define LEAVE		"\033[?7h\033[?25h\033[?1049l"
#define HOME		"\033[H"
#define CLEAR_LINE	"\033[2K"
#define CLEAR_BELOW	"\033[J"

bool screen_is_there(void)
{
	const char *type = getenv("TERM");

	return isatty(STDOUT_FILENO) && type && *type && strcmp(type, "dumb") != 0;
}

void screen_enter(struct screen *screen, bool with_keys)
{
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);
	struct termios modes;

	if (screen->entered || (foreground > 0 && foreground != getpgrp()))
		return;
	screen->entered = true;
	screen->has_keys = with_keys && !tcgetattr(STDIN_FILENO, &screen->modes);
	if (screen->has_keys) {
		modes = screen->modes;
		modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		modes.c_cc[VMIN] = 1;
		modes.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	fputs(ENTER, stdout);
	fflush(stdout);
}

void screen_leave(struct screen *screen)
{
	if (!screen->entered)
		return;
	fputs(LEAVE, stdout);
	fflush(stdout);
	if (screen->has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &screen->modes);
	*screen = (struct screen){};
}

void screen_show(const char *text)
{
	size_t rows = terminal_of(stdout).lines;

	fputs(HOME, stdout);
	/* A newline on the last row would scroll. */
	for (; *text && rows; rows--) {
		size_t length = strcspn(text, "\n");

		printf(CLEAR_LINE "%.*s%s", (int)length, text, rows > 1 ? "\r\n" : "");
		text += length + !!text[length];
	}
	if (rows)
		fputs(CLEAR_BELOW, stdout);
	fflush(stdout);
}
