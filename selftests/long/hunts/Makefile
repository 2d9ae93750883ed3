# SPDX-License-Identifier: GPL-2.0-only
# The one program of hunts_test.sh that needs a compiler.

OUTPUT := $(BUILD)/selftests/long/hunts

$(OUTPUT)/Prices.class: Prices.java
	javac -d $(OUTPUT) $<
