// SPDX-License-Identifier: GPL-2.0
/* A recorder without host operations records a made-up machine, and reads nothing of this one. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/harness.h"
#include "tb7/recording.h"

#define PID		1	/* which this machine has too */
#define START		(77 * NSEC_PER_SEC)
#define BPF_TEXT	UINT64_C(0xffffffffc0001000)

int __real_clock_gettime(clockid_t clock, struct timespec *time);

static bool confined;

/* The vdso needs no system call, so the filter cannot see this one. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	if (confined)
		abort();
	return __real_clock_gettime(clock, time);
}

/* Leaves memory, writing and exiting. A sanitizer's allocator also reads the clock. */
static void confine(void)
{
	static const uint32_t allowed[] = {
		SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise, SYS_clock_gettime,
		SYS_sigaltstack, SYS_write, SYS_exit_group,
	};
	const uint8_t count = ARRAY_SIZE(allowed);
	struct sock_filter code[ARRAY_SIZE(allowed) + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[ARRAY_SIZE(allowed) + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	for (uint8_t i = 0; i < count; i++)
		code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[i],
							   count - i, 0);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		abort();
	confined = true;
}

static void add_bpf_program(struct recording *r, const char *name)
{
	size_t size = sizeof(struct sep_code) + 32;
	struct sep_code __autofree *code = xcalloc(1, size);

	code->head = (struct sep_record){ SEP_RECORD_CODE, 0, (uint32_t)size, r->now, 0, 0 };
	code->start = BPF_TEXT;
	code->length = 0x100;
	memcpy(code->name, name, strlen(name));
	recorder_add(r->recorder, 0, &code->head);
}

/* Each kind of address would make a live recorder look something up. */
static void record(struct recording *r, struct recorder_setup setup)
{
	static const uint64_t caller[] = { 0x400123, 0x400456 };
	static const uint64_t addresses[] = {
		0x400100, 0x500100, 0x600100, 0x7f0000000100, KERNEL_TEXT, BPF_TEXT,
		BPF_TEXT + 0x1000,
	};

	r->now = START;
	r->recorder = recorder_open(r->fd, &setup, &r->err);
	add_task(r, TASK(EXEC, PID, PID, .comm = "remote", .cgroup = 1));
	add_map(r, PID, MAP(0x400000, 0x1000, .inode = 5), "/bin/sh");
	add_map(r, PID, MAP(0x500000, 0x1000), "//anon");
	add_map(r, PID, MAP(0x600000, 0x1000), "[vdso]");
	add_map(r, PID, MAP(0x7f0000000000, 0x1000), "[vdso]");
	add_bpf_program(r, "bpf_prog_remote");
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		add_sample(r, SAMPLE(PID, addresses[i], .nr_user = 2, .frames = caller));
		flush(r);
	}
	add_task(r, TASK(EXIT, PID, PID, .head.flags = SEP_TASK_LAST));
	must(!recorder_finish(r->recorder, &(struct recorder_end){ r->now, .cause = "target" },
			      &r->err), &r->err);
}

static bool has_row(const json_t *table, const char *key, const char *value)
{
	for (size_t i = 0; i < length(table, "rows"); i++) {
		if (!strcmp(text(item(table, "rows", i), key), value))
			return true;
	}
	return false;
}

TEST(records_only_what_it_is_told)
{
	struct recording r = { .fd = memfd_create("tb7", MFD_CLOEXEC) };
	struct recorder_setup setup = usual_setup();
	json_t *summary, *hotspots;
	struct profile *profile;
	int status;

	setup.start_time = START;
	setup.clocks = (struct clock_pair){ START + 5, 1000 * NSEC_PER_SEC + 5 };
	setup.run.host = "elsewhere";
	setup.kernel_build_id = "c0ffee";
	if (!fork()) {
		confine();
		record(&r, setup);
		_exit(0);
	}
	wait(&status);
	ASSERT_EQ(0, status);

	profile = profile_load(r.fd, "r.tb7", &r.err);
	ASSERT_NE(NULL, profile);
	EXPECT_STREQ("elsewhere", profile->run.host);
	EXPECT_STREQ("", profile->run.boot_id);
	EXPECT_EQ(1000 * NSEC_PER_SEC, profile->run.wall_time);
	EXPECT_STREQ("c0ffee", profile->modules.items[1].build_id);
	profile_free(profile);

	summary = report(r.fd, "summary");
	hotspots = report(r.fd, "hotspots");
	EXPECT_TRUE(is_true(summary, "complete"));
	EXPECT_EQ(7, number(summary, "samples"));
	EXPECT_TRUE(has_row(hotspots, "function", "bpf_prog_remote"));
	EXPECT_TRUE(has_row(hotspots, "module", "sh"));
	json_decref(summary);
	json_decref(hotspots);
}

TEST_HARNESS_MAIN
