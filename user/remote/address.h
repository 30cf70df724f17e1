/* SPDX-License-Identifier: GPL-2.0 */
/* The value of -target-system: ssh:[USER@]HOST[:PORT] */
#ifndef SEP_REMOTE_ADDRESS_H
#define SEP_REMOTE_ADDRESS_H

#include "base/error.h"

struct address {
	char user[256], host[256], port[6];	/* empty where ssh's configuration decides */
};

int address_parse(struct address *address, const char *text, struct error *err);

#endif
