/* SPDX-License-Identifier: GPL-2.0 */
/* The frozen frames of a virtual thread are in Java objects, so their classes say where. */
#ifndef SEP_RUNTIME_HOTSPOT_CONTINUATIONS_H
#define SEP_RUNTIME_HOTSPOT_CONTINUATIONS_H

#include "runtime/hotspot/x86_jvm.h"

/* Completes @jvm->layout, as far as it can. False if the JVM has yet to load those classes. */
bool continuations_describe(struct jvm *jvm, struct process_memory *memory);

#endif
