// SPDX-License-Identifier: GPL-2.0
#include "loader/diagnose.h"

#include <errno.h>
#include <linux/capability.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "sys/credentials.h"
#include "sys/host.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"

#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

bool diagnose_in_container(void)
{
	return !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK) ||
	       !access("/run/systemd/container", F_OK) ||
	       in_nested_user_namespace() || in_nested_pid_namespace();
}

bool diagnose_has_secure_boot(void)
{
	char variable[8];

	/* Four bytes of attributes come before the value. */
	return read_text(SECURE_BOOT_VARIABLE, variable, sizeof(variable)) == 5 && variable[4] == 1;
}

int diagnose_check_privilege(struct error *err)
{
	if (has_capability(CAP_SYS_MODULE))
		return 0;
	if (diagnose_in_container())
		return error_set(err, STATUS_DENIED,
				 "this is a container, which may not load or unload the host's modules. Run sepreg on the host and pass %s in. Without it sep runs driverless.",
				 SEP_DEVICE_PATH);
	if (geteuid())
		return error_set(err, STATUS_DENIED,
				 "only root may load or unload the driver, and you are not root. Use sudo.");
	return error_set(err, STATUS_DENIED,
			 "this process is root, but its unit or sandbox has taken CAP_SYS_MODULE away. Run sepreg from a login shell.");
}

int diagnose_check_kernel(struct error *err)
{
	if (access("/proc/modules", F_OK) && !access("/proc/version", F_OK))
		return error_set(err, STATUS_DRIVER,
				 "this kernel has no support for modules. Boot one with CONFIG_MODULES, or let sep run driverless.");
	if (read_number("/proc/sys/kernel/modules_disabled", 0))
		return error_set(err, STATUS_DENIED,
				 "modules are disabled until the next boot (kernel.modules_disabled is 1). 'sepreg -boot on' loads the driver early in that boot; until then sep runs driverless.");
	return 0;
}

int diagnose_check_lockdown(struct error *err)
{
	if (kernel_lockdown() != LOCKDOWN_CONFIDENTIALITY)
		return 0;
	return error_set(err, STATUS_DENIED,
			 "the kernel is in lockdown=confidentiality, which forbids the driver to sample, even if it is signed. Boot with lockdown=integrity, or let sep run driverless.");
}

int diagnose_check_file(const struct module_file *file, struct error *err)
{
	switch (file->fit) {
	case MODULE_ABSENT:
		return error_set(err, STATUS_DRIVER, "there is no driver for Linux %s.",
				 host_kernel_release());
	case MODULE_DAMAGED:
		return error_set(err, STATUS_DRIVER,
				 "%s is damaged or unreadable: it is not a kernel module.",
				 quoted(file->path));
	case MODULE_FOREIGN:
		return error_set(err, STATUS_DRIVER,
				 "%s was built for another kernel, %s, and this is Linux %s.",
				 quoted(file->path), quoted(file->release), host_kernel_release());
	default:
		return 0;
	}
}

/* Ubuntu's DKMS signs with shim's key. */
static const char *certificate(void)
{
	const char *shim = "/var/lib/shim-signed/mok/MOK.der";

	return access(shim, F_OK) ? "/var/lib/dkms/mok.pub" : shim;
}

static int explain_signature(const struct module_file *file, struct error *err)
{
	static const char *const settings[] = {
		[LOCKDOWN_NONE] = "module.sig_enforce",
		[LOCKDOWN_INTEGRITY] = "the kernel's lockdown=integrity",
		[LOCKDOWN_CONFIDENTIALITY] = "the kernel's lockdown=confidentiality",
	};

	if (file->signer[0])
		error_set(err, STATUS_DENIED, "%s is signed by %s, a key that the kernel does not trust",
			  quoted(file->path), quoted(file->signer));
	else
		error_set(err, STATUS_DENIED, "%s is unsigned", quoted(file->path));

	if (!diagnose_has_secure_boot())
		return error_set(err, STATUS_DENIED,
				 "%s, and %s admits only trusted modules. Boot without that setting, or sign the module with a key that is built into the kernel. Until then sep runs driverless.",
				 err->text, settings[kernel_lockdown()]);

	error_set(err, STATUS_DENIED,
		  "%s, and Secure Boot admits only trusted modules. To enrol this machine's own key:",
		  err->text);
	if (!file->signer[0])
		error_set(err, STATUS_DENIED,
			  "%s\n  - install DKMS 3 and openssl, then run 'sepreg -i', which has them sign the driver",
			  err->text);
	return error_set(err, STATUS_DENIED,
			 "%s\n  - run 'mokutil --import %s' and choose a password\n  - reboot, choose 'Enroll MOK' at the console and type that password\n  - run 'sepreg -i' again\nUntil then sep runs driverless.",
			 err->text, certificate());
}

int diagnose_check_signature(const struct module_file *file, struct error *err)
{
	return file->fit == MODULE_UNSIGNED ? explain_signature(file, err) : 0;
}

int diagnose_explain(const struct module_file *file, int errnum, const char *log,
		     struct error *err)
{
	const char *detail = log[0] ? quoted(log) : strerror(errnum);

	if (errnum == EKEYREJECTED || errnum == ENOKEY ||
	    (errnum == EPERM && !log[0] && kernel_enforces_signatures()))
		return explain_signature(file, err);
	if (errnum == EPERM && strstr(log, "listed"))
		return error_set(err, STATUS_DENIED,
				 "the kernel's command line forbids the driver (%s). Take it out of module_blacklist= and reboot.",
				 detail);
	if (errnum == EPERM || errnum == EACCES)
		return error_set(err, STATUS_DENIED,
				 "a security policy (SELinux, AppArmor, LoadPin or seccomp) forbids loading %s: %s. The audit log names the rule to change.",
				 quoted(file->path), detail);
	if (errnum == ENOEXEC || errnum == EINVAL || errnum == ENOENT)
		return error_set(err, STATUS_DRIVER,
				 "%s was built against headers that are not this kernel's: %s. Reboot if the kernel was updated; otherwise rebuild it with 'make' in sep's sources, or with 'dkms remove %s' and then 'sepreg -i'.",
				 quoted(file->path), detail, DKMS_PACKAGE);
	return error_set(err, STATUS_FAILED,
			 "the kernel did not load %s: %s. 'dmesg' may say more.",
			 quoted(file->path), detail);
}
