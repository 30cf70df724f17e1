/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_COLLECTION_H
#define SEP_COLLECT_COLLECTION_H

#include "collect/request.h"

/* "sep -start", from the first check to the last word. */
int collection_run(const struct request *request, struct error *err);

#endif
