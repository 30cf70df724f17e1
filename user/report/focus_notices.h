/* SPDX-License-Identifier: GPL-2.0 */
/* What a reader must know about a report under -focus or -ignore. */
#ifndef SEP_REPORT_FOCUS_NOTICES_H
#define SEP_REPORT_FOCUS_NOTICES_H

#include "profile/profile.h"

/* After a scan. Each is a text to be freed, or NULL. */
char *focus_describe_whole(const struct profile *profile);
char *focus_describe_doubt(const struct profile *profile);

#endif
