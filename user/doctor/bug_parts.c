// SPDX-License-Identifier: GPL-2.0
#include "doctor/bug_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <unistd.h>
#include <zlib.h>

#include "base/patterns.h"
#include "base/text.h"
#include "loader/module.h"
#include "sys/host.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"

#define MOST_KERNEL_LINES	500
/* Of each end of a longer log: the first error, and the verdict. */
#define DKMS_LOG_END		(64 << 10)
#define KMSG_RECORD_SIZE	8192
#define KMSG_FIRST_USER		8	/* lower priorities are of the kernel's own facility */

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static char *refuse(const char *path, struct error *err)
{
	bool needs_root = status_of_errno(errno) == STATUS_DENIED && geteuid();

	error_set(err, STATUS_FAILED, "cannot read %s: %s.%s", path, strerror(errno),
		  needs_root ? " Use sudo to include it." : "");
	return NULL;
}

/* Up to the first empty line. False if it cannot be read. */
static bool add_lines(char **text, const char *path, const char *const patterns[])
{
	PROC_LINES(lines, "%s", path);

	while (proc_lines_next(&lines) && *lines.line)
		if (pattern_list_matches(patterns, lines.line))
			text_append(text, "", "%s\n", lines.line);
	return lines.file;
}

char *part_versions(struct error *err)
{
	struct module_version loaded;
	struct utsname names;
	char *text;

	(void)err;
	uname(&names);
	text = xasprintf("sep %s (driver interface %d)\nLinux %s %s %s\nglibc %s\n", SEP_VERSION,
			 SEP_ABI_VERSION, names.release, names.version, names.machine,
			 gnu_get_libc_version());
	if (module_is_loaded(&loaded))
		text_append(&text, "", MODULE_NAME " %s (checksum %s)\n", loaded.number,
			    loaded.checksum);
	else
		text_append(&text, "", MODULE_NAME " is not loaded\n");
	if (!add_lines(&text, "/etc/os-release", PATTERNS("PRETTY_NAME=*")))
		add_lines(&text, "/usr/lib/os-release", PATTERNS("PRETTY_NAME=*"));
	return text;
}

char *part_cpu(struct error *err)
{
	char *text = NULL;

	errno = ENODATA;
	add_lines(&text, "/proc/cpuinfo", PATTERNS("*"));
	return text ?: refuse("/proc/cpuinfo", err);
}

char *part_settings(struct error *err)
{
	static const char *const files[] = {
		"/proc/sys/kernel/{perf_*,kptr_restrict,dmesg_restrict,nmi_watchdog,tainted}",
		"/proc/sys/kernel/{modules_disabled,unprivileged_bpf_disabled,yama/ptrace_scope}",
		"/sys/kernel/security/{lockdown,lsm}",
		"/sys/module/{module/parameters/sig_enforce,kvm*/parameters/enable*_pmu}",
		"/sys/module/sepdrv/{refcnt,parameters/*}",
		"/sys/bus/event_source/devices/cpu*/{type,cpus,caps/*}",
		"/sys/devices/system/cpu/{online,present,isolated,nohz_full,smt/control}",
		"/sys/devices/system/clocksource/*/current_clocksource",
		NULL
	};
	const char *const *variables = PATTERNS("SEP_LOG_LEVEL", "AMPLXE_LOG_LEVEL", "SEP_BPF_LOG");
	char value[256], *text = NULL;
	glob_t found;

	for (const char *const *pattern = files; *pattern; pattern++) {
		if (glob(*pattern, GLOB_BRACE, NULL, &found))
			continue;
		for (char **path = found.gl_pathv; *path; path++)
			if (read_text(*path, value, sizeof(value)) >= 0)
				text_append(&text, "", "%s: %s\n", *path, value);
		globfree(&found);
	}
	for (; *variables; variables++)
		if (getenv(*variables))
			text_append(&text, "", "%s=%s\n", *variables, getenv(*variables));
	errno = ENOENT;
	return text ?: refuse("/proc/sys or /sys", err);
}

char *part_limits(struct error *err)
{
	char *text = NULL;

	add_lines(&text, "/proc/self/limits", PATTERNS("*"));
	add_lines(&text, "/proc/self/status",
		  PATTERNS("Cap*", "Seccomp*", "NoNewPrivs:*", "Cpus_allowed_list:*"));
	return text ?: refuse("/proc/self", err);
}

/* The others can hold passwords and keys. What follows "--" is for init. */
char *part_kernel_parameters(struct error *err)
{
	static const char *const known[] = {
		"sepdrv.*", "lockdown=*", "lsm=*", "module.sig_enforce*", "module_blacklist=*",
		"modprobe.blacklist=*", "nomodule", "nmi_watchdog=*", "nowatchdog", "nokaslr",
		"nosmt*", "maxcpus=*", "nr_cpus=*", "isolcpus=*", "nohz*", "idle=*", "mitigations=*",
		"nopti", "pti=*", "clocksource=*", "tsc=*", "nolapic", "noapic", "clearcpuid=*",
		"kvm*.enable*pmu=*", "sysctl.kernel.perf_*", "sysctl.kernel.kptr_restrict=*",
		NULL
	};
	char line[8192], **words, **word, *text = NULL;
	int length = read_text("/proc/cmdline", line, sizeof(line)), nr_shown = 0;

	errno = -length;
	if (length < 0)
		return refuse("/proc/cmdline", err);
	words = buildargv(line);
	for (word = words; *word && strcmp(*word, "--") != 0; word++) {
		/* The kernel's quoting is not a shell's, so an odd quote can join words. */
		if (pattern_list_matches(known, *word) && !strpbrk(*word, " \t")) {
			text_append(&text, "", "%s\n", *word);
			nr_shown++;
		}
	}
	text_append(&text, "", "(%d others are left out)\n", countargv(words) - nr_shown);
	freeargv(words);
	return text;
}

static bool is_relevant_option(const char *line)
{
	static const char *const relevant[] = {
		"PERF_EVENTS*", "*KPROBES", "TRACEPOINTS", "KALLSYMS*", "MODULES", "MODULE_UNLOAD",
		"MODULE_SIG*", "MODVERSIONS", "BPF_SYSCALL", "BPF_EVENTS", "BPF_JIT",
		"DEBUG_INFO_BTF", "UNWINDER_*", "HZ", "NO_HZ_*", "PREEMPT", "PREEMPT_RT",
		"PREEMPT_DYNAMIC", "HARDLOCKUP_DETECTOR*", "SECCOMP_FILTER", "*LOCKDOWN*",
		"LOCK_DOWN_*", "LSM", "CGROUP_PERF", "NR_CPUS", "CC_VERSION_TEXT", "CFI*",
		"X86_KERNEL_IBT", "X86_FRED", NULL,
	};
	char name[64];

	return (sscanf(line, "CONFIG_%63[^=]", name) == 1 ||
		sscanf(line, "# CONFIG_%63s", name) == 1) &&
	       pattern_list_matches(relevant, name);
}

char *part_kernel_config(struct error *err)
{
	char __autofree *boot = concat("/boot/config-", host_kernel_release(), NULL);
	char __autofree *built = concat("/lib/modules/", host_kernel_release(), "/build/.config",
					NULL);
	/* zlib reads a plain file as it is. */
	gzFile file = gzopen("/proc/config.gz", "re") ?: gzopen(boot, "re") ?: gzopen(built, "re");
	char line[1024], *text = NULL;

	while (file && gzgets(file, line, sizeof(line)))
		if (is_relevant_option(line))
			text_append(&text, "", "%s", line);
	if (file)
		gzclose(file);
	if (!text)
		error_set(err, STATUS_FAILED, "it is not in /proc/config.gz, /boot or the kernel's headers.");
	return text;
}

/* @record is "PRIORITY,NUMBER,MICROSECONDS,FLAGS;TEXT\n". To be freed; NULL if it is not wanted. */
static char *format_kernel_line(char *record)
{
	static const char *const relevant[] = {
		"sepdrv: *", "*+0x*/0x* \\[sepdrv*]", "Performance Events: *",
		"... [a-z]*:  *", "core: *", "perf: *", "perfevents: *", "NMI watchdog: *",
		"Uhhuh. NMI *", "INFO: NMI handler *", "Hypervisor detected: *", "*Secure boot *",
		"Kernel is locked down *", "Lockdown: sep*", "Lockdown: modprobe*",
		"Loading of * is rejected", "Module sepdrv is *", "\\[Firmware Bug]: *PMU*",
		NULL
	};
	char *text = strchr(record, ';'), *at;
	double seconds;

	if (!text || strtoul(record, &at, 10) >= KMSG_FIRST_USER || *at != ',')
		return NULL;
	at = strchr(at + 1, ',');
	seconds = at ? strtod(at + 1, NULL) / 1e6 : 0;
	*strchrnul(++text, '\n') = '\0';
	/* These two quote command lines, which can hold anything. */
	if (!pattern_list_matches(relevant, text) ||
	    pattern_list_matches(PATTERNS("audit*", "*ommand line*"), text))
		return NULL;
	return xasprintf("[%12.6f] %s\n", seconds, text);
}

char *part_kernel_log(struct error *err)
{
	__autofree ARRAY(char *) lines = {};
	int __autoclose kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char record[KMSG_RECORD_SIZE + 1], *text = NULL;
	ssize_t length;

	if (kmsg < 0)
		return refuse("/dev/kmsg", err);
	/* EPIPE says that records were overwritten while we read. */
	while ((length = read(kmsg, record, KMSG_RECORD_SIZE)) > 0 || (length && errno == EPIPE)) {
		char *line;

		record[length < 0 ? 0 : length] = '\0';
		line = format_kernel_line(record);
		if (line)
			*array_push(&lines) = line;
	}
	for (size_t i = 0; i < lines.count; i++) {
		size_t half = MOST_KERNEL_LINES / 2;

		if (i < half || i + half >= lines.count)
			text_append(&text, "", "%s", lines.items[i]);
		else if (i == half)
			text_append(&text, "", "(%zu lines are left out)\n",
				    lines.count - MOST_KERNEL_LINES);
		free(lines.items[i]);
	}
	return text ?: xstrdup("");
}

static void add_range(char **text, int fd, uint64_t offset, size_t size)
{
	char __autofree *bytes = xcalloc(size + 1, 1);

	if (pread(fd, bytes, size, (off_t)offset) > 0)
		text_append(text, "", "%s", bytes);
}

/* After a success DKMS moves the log. */
char *part_dkms_log(struct error *err)
{
	char __autofree *kept = concat("/var/lib/dkms/" DKMS_PACKAGE "/", host_kernel_release(),
				       "/x86_64/log/make.log", NULL);
	const char *path = access(DKMS_LOG, F_OK) && errno == ENOENT ? kept : DKMS_LOG;
	int __autoclose fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	uint64_t size = fd < 0 ? 0 : file_size(fd);
	char *text;

	if (fd < 0 && errno != ENOENT)
		return refuse(path, err);
	if (fd < 0) {
		error_set(err, STATUS_FAILED, "DKMS has no log of " DKMS_PACKAGE ".");
		return NULL;
	}
	text = xasprintf("%s:\n", path);
	if (size <= 2 * (uint64_t)DKMS_LOG_END) {
		add_range(&text, fd, 0, size);
		return text;
	}
	add_range(&text, fd, 0, DKMS_LOG_END);
	text_append(&text, "", "\n(the middle is left out)\n");
	add_range(&text, fd, size - DKMS_LOG_END, DKMS_LOG_END);
	return text;
}
