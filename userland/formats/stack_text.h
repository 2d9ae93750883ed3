/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stack as lines of text. Write errors are left in the stream. */
#ifndef FORMATS_STACK_TEXT_H
#define FORMATS_STACK_TEXT_H

#include <stdio.h>

#include "capture/capture.h"

/* The frames of @stack, leaf first, one to a line after @indent spaces. */
void stack_text_write(FILE *out, const struct capture *capture, uint32_t stack, int indent);

#endif
