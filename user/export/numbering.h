/* SPDX-License-Identifier: GPL-2.0 */
/* PLACEHOLDER: goes when nothing includes it. */
#include "base/numbering.h"
