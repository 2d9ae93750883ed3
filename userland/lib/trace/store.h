/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Include this header instead. */
#include "lib/trace/profiler_data.h"
