// SPDX-License-Identifier: GPL-2.0
/* Whole collections at the top rate, one after another, each started and stopped a few times. */
#include "noise.h"
#include "session.h"

static void run_round(enum sep_engine engine, enum sep_generic_event event)
{
	struct session session;

	session_plan(&session, engine, event);
	session_open(&session);
	for (int left = 1 + (int)below(3); left--;)
		session_sample(&session);
	/* A release has to stop it too. */
	if (one_in(3))
		session_do(&session, SEP_IOC_START);
	session_account(&session);
	session_close(&session);
	histogram("rounds", 1);
}

static void run_among_noise(enum sep_engine engine, enum sep_generic_event event,
			    unsigned int count)
{
	noise_begin();
	while (count--) {
		noise_round();
		run_round(engine, event);
	}
	noise_end();
}

void trial_rounds(unsigned int count)
{
	run_among_noise(SEP_ENGINE_DIRECT, ACCOUNTED, count);
}

void trial_shared_rounds(unsigned int count)
{
	run_among_noise(SEP_ENGINE_SHARED, UNACCOUNTED, count);
}

void trial_quiet_rounds(unsigned int count)
{
	while (count--)
		run_round(SEP_ENGINE_DIRECT, ACCOUNTED);
}
