/* SPDX-License-Identifier: GPL-2.0-only */
/* An LTTng-UST event with a 64-bit key and 64-bit data. LTTng includes this many times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER peer
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/events/peer.h"

#if !defined(BENCH_PEER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_PEER_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(peer, entry, LTTNG_UST_TP_ARGS(uint64_t, key, uint64_t, data),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, key, key)
						       lttng_ust_field_integer(uint64_t, data,
									       data)))

#endif

#include <lttng/tracepoint-event.h>
