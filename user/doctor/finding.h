/* SPDX-License-Identifier: GPL-2.0 */
/* What one check has found. */
#ifndef SEP_DOCTOR_FINDING_H
#define SEP_DOCTOR_FINDING_H

enum finding_level {
	FINDING_OK,
	FINDING_NOTE,	/* worth knowing, and usual */
	FINDING_WARN,	/* results are poorer for it */
	FINDING_FAIL,	/* it keeps sep from sampling */
};

/* Its texts are sentences that are safe for a terminal. */
struct finding {
	const char *id;
	enum finding_level level;
	char *text;
	char *remedy;	/* NULL if there is nothing to do */
};

/* Adds to the text, and raises the level to @level. */
__attribute__((format(printf, 3, 4)))
void finding_say(struct finding *finding, enum finding_level level, const char *format, ...);
__attribute__((format(printf, 2, 3)))
void finding_advise(struct finding *finding, const char *format, ...);

/* From an error's message: its first sentence is the cause, and the rest the remedy. */
void finding_explain(struct finding *finding, enum finding_level level, const char *message);
/* Likewise, for where the remedy would not be worth the trouble. */
void finding_state(struct finding *finding, enum finding_level level, const char *message);

#endif
