/* SPDX-License-Identifier: GPL-2.0 */
/* How a command that "sep -serve" runs hands its file to the server, which sends it on. */
#ifndef SEP_COLLECT_UPLINK_H
#define SEP_COLLECT_UPLINK_H

#include <stdint.h>

#include "base/error.h"

enum uplink_news {
	UPLINK_BEGUN		= 'B',
	UPLINK_EMPTIED		= 'E',	/* by the server; a new version follows */
	UPLINK_WHOLE		= 'W',	/* that version can take the old one's place */
	UPLINK_FINISHED		= 'F',
	UPLINK_DISCARDED	= 'D',
};

struct uplink {
	int socket;		/* comes to its end when the client is lost */
	int file;		/* nameless, and only appended to */
	const char *name;	/* of the client's file, for messages */
	uint64_t tag;		/* stands for the client's -out in a control socket's name */
};

/* NULL unless this process is such a command. */
extern const struct uplink *uplink;

/*
 * For UPLINK_FINISHED and UPLINK_DISCARDED, it returns once the client has followed suit or
 * is lost. It fails only if the client cannot write the finished file.
 */
int uplink_tell(enum uplink_news news, struct error *err);

#endif
