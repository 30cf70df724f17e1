/* SPDX-License-Identifier: GPL-2.0 */
/* sep -doctor: whether sep can sample here, and what would let it do better. */
#ifndef SEP_DOCTOR_DOCTOR_H
#define SEP_DOCTOR_DOCTOR_H

#include <stdio.h>

#include "doctor/facts.h"
#include "doctor/finding.h"

struct diagnosis {
	struct facts facts;

	ARRAY(struct finding) findings;
};

/* @run carries out the trial's command line. This process can dump no core afterwards. */
struct diagnosis *diagnosis_new(worker_fn *run);
void diagnosis_free(struct diagnosis *diagnosis);

/* STATUS_OK if sep can sample. The trial alone decides that. */
static inline enum status diagnosis_status(const struct diagnosis *diagnosis)
{
	return diagnosis->facts.trial.verdict.status;
}

void diagnosis_write_text(const struct diagnosis *diagnosis, FILE *out);
void diagnosis_write_json(const struct diagnosis *diagnosis, FILE *out);

#endif
