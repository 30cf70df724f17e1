# SPDX-License-Identifier: GPL-2.0
#
# The formulas come from the same JSON as the event tables: see user/events/build.mk.

FORMULA_TABLES := $(BUILD)/generated/formula_tables.c
FORMULA_OBJECT := $(if $(EVENT_MAP)$(wildcard $(FORMULA_TABLES)),,no_)formula_tables.o
LIB_OBJS       += $(BUILD)/generated/$(FORMULA_OBJECT)

ifneq ($(EVENT_MAP),)
$(FORMULA_TABLES): user/metrics/generate.py user/metrics/expression.py $(EVENT_MAP)
	@mkdir -p $(@D)
	$(PYTHON) -B $< $(PMU_EVENTS) >$@
endif

$(BUILD)/generated/no_formula_tables.c:
	@mkdir -p $(@D)
	@printf '#include "metrics/formula_tables.h"\nconst struct formula_data formula_data;\n' >$@

$(BUILD)/generated/$(FORMULA_OBJECT): %.o: %.c user/metrics/formula_tables.h
	$(CC) $(SEP_CPPFLAGS) $(CPPFLAGS) $(SEP_CFLAGS) $(CFLAGS) -c -o $@ $<
