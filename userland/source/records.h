/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a ring's records to a stream's items. The caller adds whatever needs a name. */
#ifndef SOURCE_RECORDS_H
#define SOURCE_RECORDS_H

#include "layout/capture_file.h"
#include "capture/stream.h"

/* No time or length in a capture reaches this. */
#define MAX_TIME_NS ((uint64_t)FILE_MAX_TIME_NS)

struct capture_wait wait_of_record(const struct kontend_wait_record *wait, uint32_t site);
struct capture_loss loss_of_record(const struct kontend_loss_record *record, uint32_t node);

/* Does @record start with a struct kontend_annotation, by its type? */
bool record_is_annotation(const struct kontend_record *record);
/*
 * Fill in all of @annotation but its node, task and name, from such a record. A message's text
 * stays in @record. False if the record is malformed.
 */
bool annotation_of_record(const struct kontend_record *record,
			  struct capture_annotation *annotation);
/* The time of a wait or a waiter; 0 for any other record. */
uint64_t record_waited_ns(const struct kontend_record *record);

#endif
