# SPDX-License-Identifier: GPL-2.0

# Each comes after those that it imports.
VIEWER_SCRIPTS := $(patsubst %,user/viewer/script/%.js, \
			dom data tree selection summary tracks timeline flame functions details main)

$(BUILD)/generated/viewer.html: user/viewer/bundle user/viewer/page.html user/viewer/style.css \
				$(VIEWER_SCRIPTS)
	@mkdir -p $(@D)
	sh $^ >$@

$(BUILD)/obj/user/export/html.o: $(BUILD)/generated/viewer.html
# The assembler reads the page, and link-time optimization would put that off.
$(BUILD)/obj/user/export/html.o: override CFLAGS += -Wa,-I$(BUILD)/generated -fno-lto
