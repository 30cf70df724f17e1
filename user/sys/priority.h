/* SPDX-License-Identifier: GPL-2.0 */
/* Gets the collector a CPU as soon as it is woken, before a busy target has filled its buffers. */
#ifndef SEP_SYS_PRIORITY_H
#define SEP_SYS_PRIORITY_H

#include <stdbool.h>

/* As far as this user may. A collector that was started with nice or chrt is left as it is. */
bool priority_raise(void);
/* @raised is what priority_raise() returned. This clears it, and so can be called again. */
void priority_restore(bool *raised);

#endif
