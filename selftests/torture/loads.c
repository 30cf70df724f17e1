// SPDX-License-Identifier: GPL-2.0
/* The module unloaded straight after a collection, while a thread keeps trying to open it. */
#include <pthread.h>

#include "module.h"
#include "noise.h"
#include "session.h"

static bool unloaded;

static void *keep_opening(void *unused)
{
	struct sep_info info;

	while (!__atomic_load_n(&unloaded, __ATOMIC_RELAXED)) {
		int fd = open_device();

		require(fd >= 0 ? !ioctl(fd, SEP_IOC_INFO, &info) :
				  errno == ENOENT || errno == ENODEV);
		close(fd);
		usleep(below(20000));
	}
	return unused;
}

static void collect_and_unload(void)
{
	struct session session;
	pthread_t opener;

	session_plan(&session, SEP_ENGINE_DIRECT, ACCOUNTED);
	session_open(&session);
	session_do(&session, SEP_IOC_START);
	work();
	require(unload_module() == EWOULDBLOCK);
	unloaded = false;
	require(!pthread_create(&opener, NULL, keep_opening, NULL));
	session_account(&session);
	session_close(&session);
	while (unload_module())
		require(errno == EWOULDBLOCK);
	__atomic_store_n(&unloaded, true, __ATOMIC_RELAXED);
	pthread_join(opener, NULL);
}

void trial_loads(unsigned int count)
{
	int module = open_module();

	noise_begin();
	while (count--) {
		noise_round();
		collect_and_unload();
		require(read_number(WATCHDOG) == 1);
		noise_round();
		require(!load_module(module));
		histogram("loads", 1);
	}
	noise_end();
}
