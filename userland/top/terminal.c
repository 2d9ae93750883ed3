// SPDX-License-Identifier: GPL-2.0-or-later
#include "top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/escape.h"
#include "util/message.h"

#define ESCAPE_DELAY_MS 50
#define DELETE 0x7f
#define MESSAGE_BYTES 4096

static SCREEN *screen;
static FILE *keyboard;
static attr_t attributes[NR_STYLES];
static atomic_bool signalled;

/* While curses has the screen, messages go to the file @held, up to its position. */
static int real_stderr = -1, held = -1;

static void note_signal(int number)
{
	signalled = true;
}

void terminal_catch_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
	struct sigaction action = { .sa_handler = note_signal };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

static void choose_attributes(void)
{
	const char *no_color = getenv("NO_COLOR");

	attributes[STYLE_STRONG] = A_BOLD;
	attributes[STYLE_ALARM] = A_BOLD;
	attributes[STYLE_TITLES] = A_UNDERLINE;
	attributes[STYLE_SORTED] = A_UNDERLINE | A_BOLD;
	attributes[STYLE_SELECTED] = A_REVERSE;
	if ((no_color && *no_color) || !has_colors() || start_color() == ERR ||
	    use_default_colors() == ERR)
		return;
	init_pair(STYLE_ALARM, COLOR_RED, -1);
	init_pair(STYLE_TITLES, COLOR_BLACK, COLOR_CYAN);
	init_pair(STYLE_SORTED, COLOR_BLACK, COLOR_YELLOW);
	attributes[STYLE_ALARM] = COLOR_PAIR(STYLE_ALARM) | A_BOLD;
	attributes[STYLE_TITLES] = COLOR_PAIR(STYLE_TITLES);
	attributes[STYLE_SORTED] = COLOR_PAIR(STYLE_SORTED);
}

/* If messages cannot be held back, they spoil the screen but are not lost. */
static void hold_messages(void)
{
	real_stderr = dup(STDERR_FILENO);
	if (real_stderr >= 0)
		held = memfd_create("messages", MFD_CLOEXEC);
	if (held >= 0)
		dup2(held, STDERR_FILENO);
}

static void release_messages(void)
{
	off_t start = 0, end;

	if (held < 0)
		return;
	end = lseek(held, 0, SEEK_CUR);
	dup2(real_stderr, STDERR_FILENO);
	while (start < end) {
		char buffer[MESSAGE_BYTES];
		ssize_t length = pread(held, buffer, MIN(end - start, MESSAGE_BYTES), start);

		if (length <= 0)
			break;
		fwrite(buffer, 1, length, stderr);
		start += length;
	}
	close(held);
	close(real_stderr);
	held = -1;
}

char *terminal_take_message(void)
{
	char buffer[MESSAGE_BYTES], *line;
	off_t end = held < 0 ? 0 : lseek(held, 0, SEEK_CUR);
	off_t start = end > MESSAGE_BYTES ? end - MESSAGE_BYTES : 0;
	ssize_t length = end > start ? pread(held, buffer, end - start, start) : 0;

	if (length <= 0)
		return NULL;
	buffer[length - 1] = '\0';
	line = strrchr(buffer, '\n');
	line = line ? line + 1 : buffer;
	lseek(held, start + (line - buffer), SEEK_SET);
	return xasprintf("%s", line);
}

int terminal_open(void)
{
	/* A capture may have come on standard input. */
	keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!keyboard) {
		message("no terminal to read keys from; use 'kontend stat' or 'kontend report'");
		return -ENOTTY;
	}
	setlocale(LC_CTYPE, "");
	terminal_catch_signals();
	screen = newterm(NULL, stdout, keyboard);
	if (!screen || !tigetstr("cup")) {
		terminal_close();
		message("cannot draw on a terminal of type '%s'; set TERM, for example to xterm",
			getenv("TERM") ?: "");
		return -ENOTTY;
	}
	atexit(terminal_close);
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	choose_attributes();
	hold_messages();
	return 0;
}

void terminal_close(void)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen);
	screen = NULL;
	release_messages();
}

int terminal_fd(void)
{
	return fileno(keyboard);
}

int terminal_read_key(void)
{
	static const int special[][2] = {
		{ KEY_UP, PRESSED_UP },
		{ KEY_DOWN, PRESSED_DOWN },
		{ KEY_LEFT, PRESSED_LEFT },
		{ KEY_RIGHT, PRESSED_RIGHT },
		{ KEY_PPAGE, PRESSED_PAGE_UP },
		{ KEY_NPAGE, PRESSED_PAGE_DOWN },
		{ KEY_HOME, PRESSED_HOME },
		{ KEY_END, PRESSED_END },
		{ KEY_ENTER, '\n' },
		{ KEY_BACKSPACE, '\b' },
	};
	wint_t code;
	int kind = get_wch(&code);

	if (kind == ERR)
		return PRESSED_NOTHING;
	if (kind == OK && code != CONTROL('L'))
		return code == DELETE ? '\b' : (int)code;
	if (kind == OK)
		clearok(curscr, TRUE);
	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		if (special[i][0] == (int)code)
			return special[i][1];
	return PRESSED_OTHER;
}

bool terminal_ended(void)
{
	struct pollfd hangup = { .fd = terminal_fd() };

	return signalled || poll(&hangup, 1, 0) > 0;
}

int terminal_height(void)
{
	return LINES;
}

int terminal_width(void)
{
	return COLS;
}

void terminal_clear(void)
{
	erase();
}

void terminal_show(int column)
{
	curs_set(column >= 0);
	move(LINES - 1, column >= 0 && column < COLS ? column : 0);
	refresh();
}

void terminal_put(int line, int column, int columns, enum style style, const char *text)
{
	int width = abs(columns) < COLS - column ? abs(columns) : COLS - column;
	char *fitted;

	if (width <= 0 || line < 0 || line >= LINES)
		return;
	fitted = escape_fit(text, width);
	mvhline(line, column, ' ' | attributes[style], width);
	if (columns > 0)
		column += width - escape_width(fitted);
	attrset(attributes[style]);
	mvaddstr(line, column, fitted);
	free(fitted);
}
