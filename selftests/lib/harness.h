/* SPDX-License-Identifier: GPL-2.0 */
/* kselftest's harness, with a timeout that only a hang reaches, even under the sanitizers. */
#ifndef SEP_SELFTESTS_HARNESS_H
#define SEP_SELFTESTS_HARNESS_H

#include <kselftest_harness.h>

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

#endif
