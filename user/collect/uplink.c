// SPDX-License-Identifier: GPL-2.0
#include "collect/uplink.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

const struct uplink *uplink;

void uplink_tell(enum uplink_news news)
{
	char byte = (char)news;

	if (uplink && send(uplink->socket, &byte, 1, MSG_NOSIGNAL) == 1 && news != UPLINK_BEGUN)
		TEMP_FAILURE_RETRY(recv(uplink->socket, &byte, 1, 0));
}
