/* SPDX-License-Identifier: GPL-2.0 */
/* Java, on HotSpot. */
#ifndef SEP_RUNTIME_HOTSPOT_HOTSPOT_H
#define SEP_RUNTIME_HOTSPOT_HOTSPOT_H

#include "runtime/script.h"

/* Its state is a struct jvm. */
extern const struct script_ops hotspot_scripts;

#endif
