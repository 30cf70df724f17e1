/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fields of Linux's that the BPF program reads. libbpf looks each up by name in the running
 * kernel's BTF, and ignores a tag's suffix from "___" on.
 */
#ifndef SEP_SOURCE_BPF_LINUX_H
#define SEP_SOURCE_BPF_LINUX_H

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PAGE_SIZE	4096UL
#define VM_EXEC		0x4
#define PF_IO_WORKER	0x10
#define PF_USER_WORKER	0x4000
#define PF_KTHREAD	0x200000
#define PERF_EV_CAP_SOFTWARE 0x1

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
	__u32 s_dev;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	__s64 i_size;
	__u32 i_generation;
	__s64 i_mtime_sec;		/* from Linux 6.11 */
	__u32 i_mtime_nsec;
	struct timespec64 __i_mtime;	/* from 6.7 */
	struct timespec64 i_mtime;
};

struct file {
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
};

struct maple_tree {
	void *ma_root;
};

struct mm_struct {
	struct maple_tree mm_mt;
	int mm_lock_seq;		/* from Linux 6.4, with CONFIG_PER_VMA_LOCK */
	unsigned long task_size, start_stack, start_code, end_code;
	struct {
		__u64 ctx_id;
		void *vdso;
	} context;
};

struct seqcount {
	unsigned int sequence;
};

/* From Linux 6.14. */
struct mm_struct___seqcount {
	struct seqcount mm_lock_seq;
};

struct thread_struct {
	unsigned long fsbase;
};

struct cred {
	struct {
		__u32 val;
	} uid, euid;
};

struct task_struct {
	unsigned int flags;
	int pid;
	unsigned long nvcsw, nivcsw;
	struct mm_struct *mm;
	const struct cred *cred;
	struct perf_event_context *perf_event_ctxp;	/* an array before Linux 6.2 */
	struct thread_struct thread;
};

struct task_struct___contexts {
	struct perf_event_context *perf_event_ctxp[2];	/* for hardware and software events */
};

struct list_head {
	struct list_head *next;
};

struct perf_event_context {
	struct list_head event_list;
};

struct hrtimer_cpu_base {
	unsigned int nr_events;		/* with CONFIG_HIGH_RES_TIMERS */
};

struct hrtimer_clock_base {
	struct hrtimer_cpu_base *cpu_base;
};

struct hrtimer {
	__s64 _softexpires;
	struct hrtimer_clock_base *base;
};

struct perf_buffer {
	struct perf_event_mmap_page *user_page;
};

struct hw_perf_event {
	struct hrtimer hrtimer;
	struct task_struct *target;
	__u64 sample_period;
	__u64 interrupts_seq;		/* the CPU's ticks, as of the last overflow */
};

struct perf_event_attr___kernel {
	__u64 sample_type, config2;
};

struct perf_event {
	__u64 id;
	struct perf_event_attr___kernel attr;
	int event_caps;
	struct {
		struct {
			struct {
				__s64 counter;
			} a;
		} a;
	} count;
	struct hw_perf_event hw;
	struct perf_event *parent;
	struct perf_buffer *rb;
	struct task_struct *owner;
	struct list_head event_entry;
};

struct bpf_array {
	__u32 elem_size;
	void *ptrs[];
};

/* What an array of perf events holds. */
struct bpf_event_entry {
	struct perf_event *event;
};

/* What a program's context really points to. */
struct bpf_perf_event_data_kern {
	struct pt_regs *regs;
	struct perf_event *event;
};

#pragma clang attribute pop

#endif
