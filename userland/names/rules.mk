# SPDX-License-Identifier: GPL-2.0-or-later
# instruction_x86.c needs a decoder, which has no file for pkg-config.
COMMAND_LIBS += $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),-lZydis)
