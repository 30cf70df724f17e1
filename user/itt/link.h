/* SPDX-License-Identifier: GPL-2.0 */
/* The library's requests to the collector. It keeps no descriptor: a program might close it. */
#ifndef SEP_ITT_LINK_H
#define SEP_ITT_LINK_H

#include <stdbool.h>

#include "itt/shared.h"

/* Set by link_attach(), and NULL if no collector has answered. */
extern struct itt_shared *link_memory;

void link_attach(void);
/* Waits for the reply, if @op has one. False if the collector cannot be reached. Keeps errno. */
bool link_request(enum itt_op op);

#endif
