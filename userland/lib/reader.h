/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Include ring/reader.h instead. */
#include "ring/reader.h"

#define kontend_reader_is_crowded(reader) ((reader)->backlogged)
