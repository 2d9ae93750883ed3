# The command, with replay/source.c in the module's place.
REPLAYED := device_open device_close kernel_source_open module_read_status
all: $(OUTPUT)/helpers/kontend_replay
$(shell mkdir -p $(OUTPUT)/helpers/replay)
$(OUTPUT)/helpers/kontend_replay: $(OUTPUT)/helpers/replay/source.o \
		$(patsubst ../%.c,$(BUILD)/%.o,$(wildcard ../userland/cli/*.c)) $(ARCHIVES)
	$(CC) -o $@ $^ $(foreach name,$(REPLAYED),-Wl,--wrap=$(name),--defsym=__wrap_$(name)=replay_$(name)) \
		$(LDLIBS)
-include $(OUTPUT)/helpers/replay/source.d
