/* SPDX-License-Identifier: GPL-2.0 */
/* Gets the collector a CPU as soon as it is woken, before a busy target has filled its buffers. */
#ifndef SEP_COLLECT_PERFHASTE_H
#define SEP_COLLECT_PERFHASTE_H

#include <stdbool.h>

/* As far as this user may. A collector that was started with nice or chrt is left as it is. */
bool haste_begin(void);
/* Only if haste_begin() returned true. */
void haste_end(void);

#endif
