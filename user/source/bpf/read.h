/* SPDX-License-Identifier: GPL-2.0 */
/* For the BPF program: reading a field of the kernel's, on the path of every sample. */
#ifndef SEP_SOURCE_BPF_READ_H
#define SEP_SOURCE_BPF_READ_H

#include "source/bpf/linux.h"
#include "source/bpf/record.h"

/* The loader sets these, so the compiler must not take them for constants. */
struct walk_settings settings SEC(".rodata");

void *bpf_rdonly_cast(const void *object, __u32 type) __ksym __weak;

#define TYPE_ID(pointer)	bpf_core_type_id_kernel(__typeof__(*(pointer)))
#define CAST(pointer)		((__typeof__(pointer))bpf_rdonly_cast(pointer, TYPE_ID(pointer)))

/* After a cast this is a plain load. A helper call costs 40 ns where returns are mitigated. */
#define READ_FIELD(pointer, field) \
	(settings.can_cast ? CAST(pointer)->field : BPF_CORE_READ(pointer, field))

#endif
