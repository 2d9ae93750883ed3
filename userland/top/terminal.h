/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The terminal under curses. It is given back at terminal_close(), or at exit. */
#ifndef TOP_TERMINAL_H
#define TOP_TERMINAL_H

#include <stdbool.h>

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_ALARM,
	STYLE_TITLES,
	STYLE_SORTED,
	STYLE_SELECTED,
	NR_STYLES,
};

/* What terminal_read_key() returns for keys that are no character. */
enum {
	PRESSED_NOTHING = -1,
	PRESSED_OTHER = -2, /* or the window changed: draw it again */
	PRESSED_UP = -3,
	PRESSED_DOWN = -4,
	PRESSED_LEFT = -5,
	PRESSED_RIGHT = -6,
	PRESSED_PAGE_UP = -7,
	PRESSED_PAGE_DOWN = -8,
	PRESSED_HOME = -9,
	PRESSED_END = -10,
};

#define CONTROL(letter) ((letter) - '@')

/* From here on, signals only make terminal_ended() true. terminal_open() does this too. */
void terminal_catch_signals(void);
/* Returns 0, or a negative errno after a message. Messages are held back until it is closed. */
int terminal_open(void);
void terminal_close(void);

/* This descriptor is readable when a key was pressed. */
int terminal_fd(void);
/* The next key: a character, with Enter as '\n' and Backspace as '\b', or a PRESSED_*. */
int terminal_read_key(void);
/* Whether a signal has asked us to end, or the terminal has gone away. */
bool terminal_ended(void);
/* Take back the last message(), to show it on the screen; the caller frees it. May be NULL. */
char *terminal_take_message(void);

int terminal_height(void);
int terminal_width(void);
void terminal_clear(void);
/* Escape @text, and fit it to @columns like "%*s": on the left if they are negative. */
void terminal_put(int line, int column, int columns, enum style style, const char *text);
/* Show what was put, with the cursor at @column of the last line, or -1. */
void terminal_show(int column);

#endif
