# SPDX-License-Identifier: GPL-2.0
# The program that runs the trials inside a guest. It is static, which halves the cost of a fork.

TORTURE := $(BUILD)/selftests/torture/torture

selftests: $(TORTURE) $(TORTURE)32

$(TORTURE)32: TORTURE_FLAGS := -m32

$(TORTURE) $(TORTURE)32: $(wildcard selftests/torture/*.[ch]) selftests/driver/reserve.h \
		kernel/uapi/sepdrv.h
	@mkdir -p $(@D)
	gcc -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ikernel -Iselftests $(SEP_CFLAGS) -O1 \
		$(TORTURE_FLAGS) -static -pthread -o $@ $(filter %.c,$^)
