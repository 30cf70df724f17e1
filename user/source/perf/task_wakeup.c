// SPDX-License-Identifier: GPL-2.0
#include "source/perf/task_wakeup.h"

#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define LONGEST_REST_NS (256 * NSEC_PER_MSEC)

static void listen_to_tasks(struct task_wakeup *wakeup, bool listen)
{
	if (wakeup->listening != listen)
		epoll_ctl(wakeup->plan->epoll, listen ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
			  wakeup->plan->task_epoll,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	wakeup->listening = listen;
}

int task_wakeup_init(struct task_wakeup *wakeup, struct perf_plan *plan, struct error *err)
{
	wakeup->plan = plan;
	wakeup->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	plan->task_epoll = epoll_create1(EPOLL_CLOEXEC);
	if (wakeup->timer < 0 || plan->task_epoll < 0)
		return perf_explain("task records", err);
	epoll_ctl(plan->epoll, EPOLL_CTL_ADD, wakeup->timer,
		  &(struct epoll_event){ .events = EPOLLIN });
	listen_to_tasks(wakeup, true);
	return 0;
}

void task_wakeup_free(struct task_wakeup *wakeup)
{
	if (!wakeup->plan)
		return;
	close_fd(&wakeup->timer);
	close_fd(&wakeup->plan->task_epoll);
}

void task_wakeup_update(struct task_wakeup *wakeup, bool has_records, uint64_t rest_ns)
{
	uint64_t expiries;

	if (!wakeup->listening && read(wakeup->timer, &expiries, sizeof(expiries)) <= 0)
		return;
	if (wakeup->backs_off && !wakeup->listening)
		rest_ns = MIN(4 * wakeup->rest_ns, LONGEST_REST_NS);
	wakeup->rest_ns = rest_ns;
	if (has_records)
		timerfd_settime(wakeup->timer, 0,
				&(struct itimerspec){ .it_value.tv_nsec = (long)rest_ns }, NULL);
	listen_to_tasks(wakeup, !has_records);
}
