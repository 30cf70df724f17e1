// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/file.h>

#include "privileged.h"
#include "watchdog.h"

#define WRITE_TRIES	50
#define WRITE_PAUSE_MS	20

/* Kept open for the whole pause: an exiting task or a worker could not open it again. */
static struct file *sysctl;

static bool is_on(struct file *file)
{
	return sep_privileged_read_char(file) == '1';
}

/* Retries: each write allocates a buffer, and a lack of memory must not leave the watchdog off. */
static bool set(struct file *file, const char *digit)
{
	unsigned int tries = WRITE_TRIES;
	loff_t at = 0;
	ssize_t ret;

	while ((ret = kernel_write(file, digit, 1, &at)) == -ENOMEM && --tries)
		msleep(WRITE_PAUSE_MS);
	return ret == 1;
}

static int pause(void *unused)
{
	struct file *file = sep_privileged_open("proc", "sys/kernel/nmi_watchdog", O_RDWR);

	if (IS_ERR(file))
		return PTR_ERR(file);
	if (is_on(file) && set(file, "0"))
		sysctl = file;
	else
		fput(file);
	return 0;
}

bool sep_watchdog_pause(void)
{
	return !sep_privileged_call(pause, NULL) && sysctl;
}

void sep_watchdog_resume(void)
{
	const struct cred *own;

	if (!sysctl)
		return;
	own = override_creds(sysctl->f_cred);
	/* If someone turned it on meanwhile, it reads 1 but got no counter. */
	if ((is_on(sysctl) && !set(sysctl, "0")) || !set(sysctl, "1"))
		pr_warn("cannot resume the NMI watchdog: write 1 to /proc/sys/kernel/nmi_watchdog\n");
	revert_creds(own);
	fput(sysctl);
	sysctl = NULL;
}

bool sep_watchdog_is_paused(void)
{
	return sysctl;
}
