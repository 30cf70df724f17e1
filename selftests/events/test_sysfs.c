// SPDX-License-Identifier: GPL-2.0
/* Events on machines that are not here, whose files are mounted over this one's /sys. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/util.h"
#include "events/x86_cpuid.h"
#include "lib/harness.h"
#include "source/perf/open.h"

static bool hide_sysfs(void)
{
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       !mount("none", "/sys", "tmpfs", 0, NULL);
}

static bool put_file(const char *path, const char *text)
{
	char folder[256];
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdir(folder, 0755);
	}
	file = fopen(path, "we");
	return file && fputs(text, file) >= 0 && !fclose(file);
}

static bool leaves_guests_out(enum sep_event_kind kind)
{
	struct perf_rights rights;
	struct error err;

	return !perf_find_rights(&rights, &err) &&
	       perf_attr(&(struct sep_event){ .kind = kind }, &rights).exclude_guest;
}

TEST(guests_are_left_out_only_where_they_own_the_pmu)
{
	const char *path = "/sys/module/kvm_amd/parameters/enable_mediated_pmu";

	ASSERT_TRUE(hide_sysfs() && put_file(path, "N\n"));
	EXPECT_FALSE(leaves_guests_out(SEP_EVENT_GENERIC));
	ASSERT_TRUE(put_file(path, "Y\n"));
	EXPECT_TRUE(leaves_guests_out(SEP_EVENT_GENERIC));
	EXPECT_TRUE(leaves_guests_out(SEP_EVENT_RAW));
	EXPECT_FALSE(leaves_guests_out(SEP_EVENT_CLOCK));
}

TEST(bits_that_perf_would_clear_are_known)
{
	const uint64_t umask2 = UINT64_C(0x20) << 40, select = 0x01c4 | SELECT_EQUAL | umask2;
	const struct core core = { .name = "" };

	ASSERT_TRUE(hide_sysfs() && put_file(PERF_PMUS "cpu/format/umask", "config:8-15\n"));
	EXPECT_EQ(0, core_lacks_bits(&core, 0x01c4));
	EXPECT_EQ(SELECT_EQUAL | umask2, core_lacks_bits(&core, select));
	ASSERT_TRUE(put_file(PERF_PMUS "cpu/format/eq", "config:36\n"));
	EXPECT_EQ(umask2, core_lacks_bits(&core, select));
	ASSERT_TRUE(put_file(PERF_PMUS "cpu/format/umask", "config:8-15,40-47\n"));
	EXPECT_EQ(0, core_lacks_bits(&core, select));
}

TEST_HARNESS_MAIN
