// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/loops_findings.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

#define HOT_PERCENT	1
#define MOST_IN_SUMMARY	10
#define MOST_CAUSES	3	/* in a sentence */

static const struct {
	const char *key, *text;
} causes[NR_CAUSES] = {
	[CAUSE_DISPATCH] = { "dispatch", "it dispatches among many cases, as an interpreter does" },
	[CAUSE_UNOPTIMIZED] = {
		"unoptimized",
		"it was compiled without optimization (build with -O3)",
	},
	[CAUSE_OUTER] = {
		"outer_loop",
		"it has a loop inside it, and compilers vectorize the innermost",
	},
	[CAUSE_CALL] = { "call", "it has a call" },
	[CAUSE_ATOMIC] = { "atomic", "it has an atomic operation, or spins" },
	[CAUSE_X87] = {
		"x87",
		"it computes with the x87, as long double and 32-bit code do, and that has no vectors",
	},
	[CAUSE_REGISTER_DEPENDENCE] = {
		"register_dependence",
		"each iteration needs a result of the one before, a dependence carried in a register",
	},
	[CAUSE_MEMORY_DEPENDENCE] = {
		"memory_dependence",
		"it loads what an earlier iteration stored, a dependence carried through memory",
	},
	[CAUSE_EARLY_EXIT] = {
		"early_exit",
		"it has an early exit, or one that depends on the data, so its trip count is unknown",
	},
	[CAUSE_INDIRECT] = {
		"indirect",
		"it has an indirect access, whose address comes from the data",
	},
	[CAUSE_DIVISION] = {
		"division",
		"it has an integer division, for which there is no vector instruction",
	},
	[CAUSE_BRANCHES] = { "branches", "it has branches in its body" },
	[CAUSE_STRIDED] = { "strided", "it has a strided access" },
	[CAUSE_REDUCTION] = {
		"reduction",
		"it is a floating-point reduction, whose order the compiler must keep (allow another with -ffast-math or '#pragma omp simd reduction')",
	},
	[CAUSE_SCALAR_PART] = {
		"scalar_part",
		"its trip count is too low for the vector body, its arrays overlap, or a stride is not 1",
	},
	[CAUSE_NOT_VECTORIZED] = {
		"not_vectorized",
		"nothing in its instructions is in the way, so the vectorizer was off (try -O3) or could not rule out that its arrays overlap (try restrict)",
	},
	[CAUSE_MARCH] = { "march", "it was built for an older CPU (try -march=native)" },
	[CAUSE_PREFERRED_WIDTH] = {
		"preferred_width",
		"the compiler chose narrower vectors than its target has",
	},
};

const char *cause_key(enum cause cause)
{
	return causes[cause].key;
}

static uint64_t scalar_self(const struct survey *survey, const struct survey_loop *loop)
{
	uint64_t self = 0;

	array_for_each(index, &loop->parts) {
		const struct survey_part *part = &survey->parts.items[*index];

		self += part->shape.vector_bits ? 0 : part->self;
	}
	return self;
}

/* AVX has wide vectors only of floats. */
static unsigned int widest_for(enum isa isa, enum element element)
{
	return isa == ISA_AVX && element && !element_is_float(element) ? 128 : isa_vector_bits(isa);
}

static bool is_narrow(const struct survey *survey, const struct shape *shape)
{
	return shape->vector_bits &&
	       shape->vector_bits < widest_for(survey->cpu_isa, shape->element);
}

static uint32_t causes_of_vector(const struct survey *survey, const struct survey_loop *loop)
{
	const struct shape *shape = &survey_body(survey, loop)->shape;
	/* A vector loop can still add its elements one by one. */
	uint32_t bits = shape->causes.bits & CAUSE_BIT(CAUSE_REDUCTION);

	if (scalar_self(survey, loop) > loop->self / 2)
		bits |= CAUSE_BIT(CAUSE_SCALAR_PART);
	if (!is_narrow(survey, shape))
		return bits;
	if (widest_for(shape->isa, shape->element) > shape->vector_bits)
		return bits | CAUSE_BIT(CAUSE_PREFERRED_WIDTH);
	return bits | CAUSE_BIT(CAUSE_MARCH);
}

uint32_t survey_causes(const struct survey *survey, const struct survey_loop *loop)
{
	const struct shape *shape = &survey_body(survey, loop)->shape;
	/* Gathers, and masks in place of branches, came after SSE. */
	uint32_t need_avx = CAUSE_BIT(CAUSE_INDIRECT) | CAUSE_BIT(CAUSE_BRANCHES);
	uint32_t bits = shape->causes.bits;

	if (shape->vector_bits)
		return causes_of_vector(survey, loop);
	/* The paths through a threaded loop are loops of their own. */
	array_for_each(index, &loop->parts) {
		const struct survey_part *part = &survey->parts.items[*index];

		if (part->parent == loop->body)
			bits = (bits & ~CAUSE_BIT(CAUSE_OUTER)) | CAUSE_BIT(CAUSE_BRANCHES) |
			       part->shape.causes.bits;
	}
	if (!(bits & ~need_avx) && shape->isa >= ISA_SSE && shape->isa < ISA_AVX &&
	    survey->cpu_isa >= ISA_AVX2 && bits && !shape->causes.stores_indirectly)
		bits |= CAUSE_BIT(CAUSE_MARCH);
	return bits ?: CAUSE_BIT(CAUSE_NOT_VECTORIZED);
}

char *survey_loop_label(const struct survey *survey, const struct survey_loop *loop)
{
	const char *function = view_function_name(survey->view, loop->function);

	if (loop->call_line)
		return xasprintf("the loop at %s:%" PRIu32 ", inlined at %s:%" PRIu32 " in %s,",
				 lbasename(loop->file), loop->line, lbasename(loop->call_file),
				 loop->call_line, function);
	if (loop->file[0])
		return xasprintf("the loop at %s:%" PRIu32 " in %s", lbasename(loop->file),
				 loop->line, function);
	if (survey->view->profile->functions.items[loop->function].nameless)
		return xasprintf("the loop at 0x%" PRIx64 " in %s",
				 survey_body(survey, loop)->address,
				 profile_function_module(survey->view->profile, loop->function));
	return xasprintf("the loop at 0x%" PRIx64 " in %s (%s)", survey_body(survey, loop)->address,
			 function, profile_function_module(survey->view->profile, loop->function));
}

/* Nobody rebuilds a library that came without its lines. NULL for any other code. */
static const char *advice_on_library(const struct survey *survey, const struct survey_loop *loop)
{
	const char *module = profile_function_module(survey->view->profile, loop->function);

	if (loop->line || !strstr(module, ".so"))
		return NULL;
	if (strstr(module, "openblas"))
		return "OpenBLAS chose an older CPU's kernel (upgrade, or set OPENBLAS_CORETYPE)";
	return "its library lacks wider code, or did not choose it (try a build for this CPU)";
}

static void append_cause(char **text, const struct survey *survey, const struct survey_part *body,
			 enum cause cause)
{
	const char *advice = advice_on_library(survey, &survey->loops.items[body->loop]);
	const struct shape *shape = &body->shape;
	unsigned int widest = widest_for(survey->cpu_isa, shape->element);

	if (advice && cause >= CAUSE_NOT_VECTORIZED) {
		text_append(text, "; ", "%s", cause == CAUSE_MARCH ? advice :
			    "its library was written or built so");
		return;
	}
	text_append(text, "; ", "%s", causes[cause].text);
	if (cause == CAUSE_CALL && body->callee[0])
		text_append(text, "", ", of %s%s", view_name(survey->view, body->callee),
			    shape->mix.calls > 1 ? ", and more" : "");
	else if (cause == CAUSE_STRIDED && shape->causes.stride)
		text_append(text, "", ", %" PRIu64 " bytes apart", shape->causes.stride);
	else if (cause == CAUSE_PREFERRED_WIDTH)
		text_append(text, "", " (try -mprefer-vector-width=%u)", widest);
	else if (cause == CAUSE_MARCH && shape->vector_bits == 256)
		text_append(text, "", ", or the compiler prefers 256 bits (try -mprefer-vector-width=512)");
}

static char *describe_width(const struct survey *survey, const struct survey_loop *loop,
			    uint32_t bits)
{
	const struct shape *shape = &survey_body(survey, loop)->shape;
	char *text = NULL;

	if (!shape->vector_bits)
		return xstrdup("is scalar");
	text_append(&text, "", "has %u-bit vectors (%s)", shape->vector_bits, isa_name(shape->isa));
	if (is_narrow(survey, shape))
		text_append(&text, "", ", narrower than the %u bits of this CPU (%s)",
			    widest_for(survey->cpu_isa, shape->element), isa_name(survey->cpu_isa));
	if (bits & CAUSE_BIT(CAUSE_SCALAR_PART))
		text_append(&text, "", ", but spends %.0f%% of its time in scalar code",
			    histogram_percent(scalar_self(survey, loop), loop->self));
	else if (bits & CAUSE_BIT(CAUSE_REDUCTION))
		text_append(&text, "", ", but takes their elements one by one");
	return text;
}

/* A loop that calls sin() has little self time, but is the one to vectorize. */
static uint64_t heat_of(const struct survey *survey, const struct survey_loop *loop)
{
	const struct shape *shape = &survey_body(survey, loop)->shape;

	/* An outer loop is worth a look only if it does more itself than the loops inside it. */
	if (survey_causes(survey, loop) & CAUSE_BIT(CAUSE_OUTER))
		return loop->self > loop->total / 2 ? loop->self : 0;
	return shape->causes.bits & CAUSE_BIT(CAUSE_CALL) ? loop->innermost : loop->self;
}

static int compare_heat(const void *left, const void *right, void *context)
{
	const struct survey *survey = context;
	const struct survey_loop *a = &survey->loops.items[*(const uint32_t *)left];
	const struct survey_loop *b = &survey->loops.items[*(const uint32_t *)right];

	return compare_u64(heat_of(survey, b), heat_of(survey, a)) ?: compare_u64(a->id, b->id);
}

static void describe_loop(const struct survey *survey, const struct survey_loop *loop,
			  uint32_t bits, struct findings *findings)
{
	const struct survey_part *body = survey_body(survey, loop);
	char __autofree *label = survey_loop_label(survey, loop);
	char __autofree *width = describe_width(survey, loop, bits), *why = NULL, *quote = NULL;
	size_t count = 0;

	label[0] = 'T';
	if (bits & CAUSE_BIT(CAUSE_DISPATCH) && survey->view->profile->script_view) {
		findings_add(findings->found, "interpreter",
			     "%s takes %.1f%% of the time and is an interpreter's. '-report hotspots' shows the script's own functions.",
			     label, histogram_percent(loop->self, survey->whole));
		return;
	}
	for (enum cause cause = 0; cause < NR_CAUSES && count < MOST_CAUSES; cause++) {
		if (bits & CAUSE_BIT(cause)) {
			append_cause(&why, survey, body, cause);
			count++;
		}
	}
	if (loop->remark.text)
		quote = xasprintf(" %s says: \"%s\".", loop->remark.compiler, loop->remark.text);
	findings_add(findings->found, !body->shape.vector_bits ? "scalar_loop" :
		     is_narrow(survey, &body->shape) ? "narrow_loop" : "partly_scalar_loop",
		     "%s takes %.1f%% of the time%s and %s. Likely cause: %s.%s", label,
		     histogram_percent(heat_of(survey, loop), survey->whole),
		     heat_of(survey, loop) > loop->self ? ", with what it calls," : "", width, why,
		     quote ?: "");
}

static void describe_shares(const struct survey *survey, struct findings *findings)
{
	char __autofree *widths = NULL;

	if (!survey->in_loops) {
		findings_add(findings->found, "loops", "No sample is in the instructions of a loop.");
		return;
	}
	if (survey->in_vector_loops)
		text_append(&widths, "", ", of %.0f bits on average", survey->mean_vector_bits);
	text_append(&widths, "", ".");
	if (survey->cpu_isa)
		text_append(&widths, " ", "The CPU has %s, with vectors of %u bits.",
			    isa_name(survey->cpu_isa), isa_vector_bits(survey->cpu_isa));
	findings_add(findings->found, "loops",
		     "Loops take %.1f%% of the time: %.1f%% is in scalar loops, and %.1f%% in vector loops%s",
		     histogram_percent(survey->in_loops, survey->whole),
		     histogram_percent(survey->in_loops - survey->in_vector_loops, survey->whole),
		     histogram_percent(survey->in_vector_loops, survey->whole), widths);
}

static void describe_missing(const struct survey *survey, struct findings *findings)
{
	double kernel = histogram_percent(survey->in_kernel, survey->whole);
	double rest = histogram_percent(survey->unexamined - survey->in_kernel, survey->whole);

	if (kernel >= HOT_PERCENT)
		findings_add(findings->missing, "unexamined_kernel",
			     "%.1f%% of the time is in functions of the kernel that were not searched for loops%s.",
			     kernel, survey->lacks_kernel ?
			     ", which takes /proc/kcore or its vmlinux" : "");
	if (rest >= HOT_PERCENT)
		findings_add(findings->missing, "unexamined",
			     "%.1f%% of the time is in code that could not be read, so its loops are unknown.",
			     rest);
	if (!survey->cpu_isa && survey->in_vector_loops)
		findings_add(findings->missing, "no_cpu_isa",
			     "The file does not say which vectors its CPU had, so no loop is called narrow.");
}

void survey_add_findings(const struct survey *survey, struct findings *findings, size_t most)
{
	size_t count = survey->ranking.count;
	uint32_t __autofree *order = xcalloc(count, sizeof(*order));

	if (!survey->whole)
		return;
	describe_missing(survey, findings);
	describe_shares(survey, findings);
	for (size_t i = 0; i < count; i++)
		order[i] = survey->ranking.items[i];
	qsort_r(order, count, sizeof(*order), compare_heat, (void *)survey);
	for (size_t i = 0; i < count && most; i++) {
		const struct survey_loop *loop = &survey->loops.items[order[i]];
		uint32_t bits = survey_causes(survey, loop);

		if (histogram_percent(heat_of(survey, loop), survey->whole) < HOT_PERCENT)
			break;
		if (bits) {
			describe_loop(survey, loop, bits, findings);
			most--;
		}
	}
}

json_t *survey_shares(const struct survey *survey)
{
	uint64_t whole = survey->whole;

	return json_pack("{s:f,s:f,s:f,s:f,s:f,s:i,s:s?,s:o}",
			 "loop_percent", histogram_percent(survey->in_loops, whole),
			 "scalar_percent",
			 histogram_percent(survey->in_loops - survey->in_vector_loops, whole),
			 "vector_percent", histogram_percent(survey->in_vector_loops, whole),
			 "unexamined_percent", histogram_percent(survey->unexamined, whole),
			 "mean_vector_bits", round(survey->mean_vector_bits),
			 "widest_vector_bits", (int)survey->widest_vector_bits,
			 "cpu_isa", survey->cpu_isa ? isa_name(survey->cpu_isa) : NULL,
			 "cpu_vector_bits",
			 survey->cpu_isa ? json_integer(isa_vector_bits(survey->cpu_isa)) :
					   json_null());
}

int loops_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct survey __cleanup(survey_free) survey = {};

	if (survey_find(&survey, view, err))
		return -1;
	array_for_each(problem, &survey.problems)
		findings_add(findings->missing, "no_binary", "sep %s", *problem);
	survey_add_findings(&survey, findings, MOST_IN_SUMMARY);
	if (!findings->run)
		findings->run = json_pack("[o]", survey_shares(&survey));
	return 0;
}
