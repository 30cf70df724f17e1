# SPDX-License-Identifier: GPL-2.0
#
# This folder is the library that annotated programs load, and no part of the tools.

ITT_LIBRARY := lib/sep/libsep-itt.so
LIB_OBJS    := $(filter-out $(BUILD)/obj/user/itt/%,$(LIB_OBJS))

user: $(BUILD)/$(ITT_LIBRARY)

# The program that loads it has no sanitizer's runtime.
$(BUILD)/$(ITT_LIBRARY): $(wildcard user/itt/*.[ch])
	@mkdir -p $(@D)
	$(CC) $(SEP_CPPFLAGS) $(CPPFLAGS) $(SEP_CFLAGS) \
		$(filter-out -fsanitize%,$(CFLAGS) $(LDFLAGS)) -shared -fPIC -fvisibility=hidden \
		-pthread -Wl,-z,defs,-z,nodelete,--as-needed -o $@ $(filter %.c,$^) -ldl
