// SPDX-License-Identifier: GPL-2.0
#include "collect/uplink.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

const struct uplink *uplink;

/* An answer is a byte, and then the client's reason if it has failed. */
int uplink_tell(enum uplink_news news, struct error *err)
{
	char byte = (char)news, answer[sizeof(err->text)] = "";

	if (uplink && send(uplink->socket, &byte, 1, MSG_NOSIGNAL) == 1 && news != UPLINK_BEGUN &&
	    news != UPLINK_WHOLE)
		TEMP_FAILURE_RETRY(recv(uplink->socket, answer, sizeof(answer) - 1, 0));
	if (!answer[1])
		return 0;
	return error_set(err, STATUS_FAILED, "the client %s", answer + 1);
}
