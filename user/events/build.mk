# SPDX-License-Identifier: GPL-2.0
#
# The event tables come from Linux's JSON in PMU_EVENTS, where scripts/setup puts it.

PMU_EVENTS ?= $(SEP_CACHE)/pmu-events
PYTHON     ?= python3

EVENT_MAP    := $(if $(shell command -v $(PYTHON)),$(wildcard $(PMU_EVENTS)/mapfile.csv))
EVENT_TABLES := $(BUILD)/generated/event_tables.c

# Tables that were generated stay in use: "sudo make install" looks in another user's cache.
EVENT_OBJECT := $(if $(EVENT_MAP)$(wildcard $(EVENT_TABLES)),event_tables.o,no_event_tables.o)
LIB_OBJS     += $(BUILD)/generated/$(EVENT_OBJECT)

ifneq ($(EVENT_MAP),)
$(EVENT_TABLES): user/events/generate.py $(EVENT_MAP)
	@mkdir -p $(@D)
	$(PYTHON) $< $(PMU_EVENTS) >$@
endif

$(BUILD)/generated/no_event_tables.c:
	@mkdir -p $(@D)
	@echo "No event tables in $(PMU_EVENTS), or no $(PYTHON): sep will know only generic and raw events. scripts/setup fetches both."
	@printf '#include "events/tables.h"\nconst struct event_data event_data;\n' >$@

$(BUILD)/generated/$(EVENT_OBJECT): %.o: %.c user/events/tables.h
	$(CC) $(SEP_CPPFLAGS) $(CPPFLAGS) $(SEP_CFLAGS) $(CFLAGS) -c -o $@ $<
