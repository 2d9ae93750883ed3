# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/userland/libcore.a: $(call objects,doctor)
