// SPDX-License-Identifier: GPL-2.0
/* Names come from the very file that was mapped, or from none. The file is a copy of this one. */
#include <dlfcn.h>
#include <fcntl.h>

#include "lib/harness.h"

#include <link.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "tb7/recording.h"

#define GONE	0x7ffffff0	/* a pid that no process has */
#define BASE	0x10000000

FIXTURE(copy) {
	char directory[32], path[48];
	struct sep_map *map;
	struct recording r;
	json_t *samples;
};

/* Writes over @path in place, if it exists. */
static void copy_file(const char *source, const char *path)
{
	int in = open(source, O_RDONLY | O_CLOEXEC);
	int out = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);

	while (sendfile(out, in, NULL, 1 << 30) > 0)
		;
	close(in);
	close(out);
}

static int offset_in_file(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			  void *context)
{
	uint64_t *value = context, address = *value - info->dlpi_addr;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *p = &info->dlpi_phdr[i];

		if (p->p_type == PT_LOAD && address - p->p_vaddr < p->p_filesz)
			*value = address - p->p_vaddr + p->p_offset;
	}
	return 1;
}

static void identify(struct sep_map *map, const char *path)
{
	struct stat status;

	if (stat(path, &status))
		abort();
	map->inode = status.st_ino;
	map->major = major(status.st_dev);
	map->minor = minor(status.st_dev);
}

/* A file's times are as coarse as the scheduler's tick. */
static void let_a_tick_pass(void)
{
	usleep(25000);
}

FIXTURE_SETUP(copy)
{
	snprintf(self->directory, sizeof(self->directory), "/tmp/sep-identity.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	snprintf(self->path, sizeof(self->path), "%s/program", self->directory);
	copy_file("/proc/self/exe", self->path);
	self->map = xmemdup(MAP(BASE, 1 << 28), sizeof(*self->map), sizeof(*self->map));
	identify(self->map, self->path);
	begin(&self->r);
}

FIXTURE_TEARDOWN(copy)
{
	unlink(self->path);
	EXPECT_EQ(0, rmdir(self->directory));
	free(self->map);
	json_decref(self->samples);
	discard(&self->r);
}

static void sample_copy(struct recording *r, uint32_t pid, const struct sep_map *map,
			const char *path)
{
	uint64_t offset = (uintptr_t)copy_file;

	dl_iterate_phdr(offset_in_file, &offset);
	add_map(r, pid, map, path);
	add_sample(r, SAMPLE(pid, map->start + offset));
	flush(r);
}

static const char *function_of(struct recording *r, json_t **samples, size_t index)
{
	json_decref(*samples);
	*samples = report(r->fd, "samples");
	return text(item(*samples, "rows", index), "function");
}

#define SAMPLE_AS(pid)		sample_copy(&self->r, pid, self->map, self->path)
#define FUNCTION(index)		function_of(&self->r, &self->samples, index)

TEST_F(copy, deleted_during_the_run)
{
	SAMPLE_AS(GONE);
	unlink(self->path);
	finish(&self->r);
	EXPECT_STREQ("copy_file", FUNCTION(0));
}

TEST_F(copy, deleted_before_but_still_running)
{
	identify(self->map, "/proc/self/exe");
	sample_copy(&self->r, (uint32_t)getpid(), self->map, "/none/program (deleted)");
	finish(&self->r);
	EXPECT_STREQ("copy_file", FUNCTION(0));
	EXPECT_STREQ("program", text(item(self->samples, "rows", 0), "module"));
}

TEST_F(copy, another_inode_at_the_path)
{
	self->map->inode++;
	SAMPLE_AS(GONE);
	finish(&self->r);
	EXPECT_STREQ("[unknown]", FUNCTION(0));
}

TEST_F(copy, the_inode_used_again)
{
	int fd = open(self->path, O_RDONLY | O_CLOEXEC);
	long generation = 0;
	bool known = !ioctl(fd, FS_IOC_GETVERSION, &generation);

	close(fd);
	self->map->generation = (uint32_t)generation;
	SAMPLE_AS(GONE);
	self->map->generation ^= 1;
	SAMPLE_AS(GONE + 1);
	finish(&self->r);
	EXPECT_STREQ("copy_file", FUNCTION(0));
	EXPECT_STREQ(known ? "[unknown]" : "copy_file", FUNCTION(1));
}

TEST_F(copy, written_over_before_it_was_looked_at)
{
	let_a_tick_pass();
	copy_file("/proc/self/exe", self->path);
	SAMPLE_AS(GONE);
	self->r.now = monotonic_ns();
	SAMPLE_AS(GONE + 1);
	finish(&self->r);
	EXPECT_STREQ("[unknown]", FUNCTION(0));
	EXPECT_STREQ("copy_file", FUNCTION(1));
}

/* The same functions at the same addresses, in a build of another ID. */
static void change_build_id(const char *path)
{
	static const char note[] = "\3\0\0\0GNU";
	int fd = open(path, O_RDWR | O_CLOEXEC);
	char head[4096], *at = NULL;

	if (read(fd, head, sizeof(head)) == sizeof(head))
		at = memmem(head, sizeof(head), note, sizeof(note));
	if (!at)
		abort();
	at[sizeof(note)] ^= 1;
	if (pwrite(fd, head, sizeof(head), 0) != sizeof(head))
		abort();
	close(fd);
}

TEST_F(copy, written_over_between_two_runs_of_it)
{
	SAMPLE_AS(GONE);
	/* With the sanitizers, this program is too large to be copied in one flush. */
	while (recorder_machine(self->r.recorder)->dsos.copying)
		flush(&self->r);
	let_a_tick_pass();
	change_build_id(self->path);
	self->r.now = monotonic_ns();
	SAMPLE_AS(GONE + 1);
	finish(&self->r);
	EXPECT_STREQ("copy_file", FUNCTION(0));
	EXPECT_STREQ("copy_file", FUNCTION(1));
}

TEST_F(copy, a_killed_collector_is_named_while_the_build_matches)
{
	size_t size;

	SAMPLE_AS(GONE);
	size = file_size(self->r.fd);
	EXPECT_STREQ("copy_file", FUNCTION(0));
	change_build_id(self->path);
	EXPECT_STREQ("[unknown]", FUNCTION(0));
	EXPECT_EQ(size, file_size(self->r.fd));
}

TEST_F(copy, a_fifo_is_not_even_opened)
{
	int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC), fd;
	char events[256];
	bool path_opens_show;

	unlink(self->path);
	ASSERT_EQ(0, mkfifo(self->path, 0600));
	identify(self->map, self->path);
	inotify_add_watch(watcher, self->path, IN_OPEN);
	/* Before Linux 6.10, to open with O_PATH is an event too. */
	fd = open(self->path, O_PATH | O_CLOEXEC);
	path_opens_show = read(watcher, events, sizeof(events)) > 0;
	close(fd);

	SAMPLE_AS(GONE);
	finish(&self->r);
	EXPECT_STREQ("[unknown]", FUNCTION(0));
	EXPECT_EQ(path_opens_show, read(watcher, events, sizeof(events)) > 0);
	close(watcher);
}

TEST_F(copy, the_vdso_is_named_for_64_bit_programs_only)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
	uint64_t start = getauxval(AT_SYSINFO_EHDR), address;

	ASSERT_NE(NULL, vdso);
	address = (uintptr_t)dlsym(vdso, "__vdso_getcpu");
	add_map(&self->r, GONE, MAP(start, 0x4000), "[vdso]");
	add_sample(&self->r, SAMPLE(GONE, address));
	add_map(&self->r, GONE + 1, MAP(BASE, 0x4000), "[vdso]");
	add_sample(&self->r, SAMPLE(GONE + 1, BASE + address - start));
	finish(&self->r);
	EXPECT_NE(NULL, strstr(FUNCTION(0), "getcpu"));
	EXPECT_STREQ("[unknown]", FUNCTION(1));
}

TEST_HARNESS_MAIN
