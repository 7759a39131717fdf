#include "terminal.h"

#include "../output.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <wchar.h>

#define ESCAPE_DELAY_MS 25

static const struct {
	short colour;
	attr_t attributes;
} looks[] = {
	[COLOUR_PLAIN] = { -1, A_NORMAL },
	[COLOUR_BOLD] = { -1, A_BOLD },
	[COLOUR_DIM] = { -1, A_DIM },
	[COLOUR_RED] = { COLOR_RED, A_NORMAL },
	[COLOUR_GREEN] = { COLOR_GREEN, A_NORMAL },
	[COLOUR_YELLOW] = { COLOR_YELLOW, A_NORMAL },
	[COLOUR_CYAN] = { COLOR_CYAN, A_NORMAL },
	[COLOUR_ALARM] = { COLOR_RED, A_BOLD },
};

static SCREEN *screen;
static bool has_colour;

static bool start_curses(void)
{
	/* All that cowfs prints is UTF-8, whatever the locale. */
	if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		setlocale(LC_CTYPE, "C.UTF-8");
	screen = newterm(NULL, stdout, stdin);
	if (screen && !tigetstr("cup")) {
		endwin();
		return false;
	}
	return screen;
}

/* Curses' handlers would draw over an editor, so they are set aside while the screen is closed. */
static void swap_handlers(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGTSTP };
	static struct sigaction aside[G_N_ELEMENTS(signals)];

	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		struct sigaction next = aside[i];

		sigaction(signals[i], &next, &aside[i]);
	}
}

int terminal_open(void)
{
	if (screen)
		swap_handlers();
	if (!screen && !start_curses()) {
		tell("cowfs: cannot review: the terminal type '%s' is unknown or too plain",
		     g_getenv("TERM") ?: "");
		tell("Set TERM, as in 'TERM=xterm cowfs review', or use 'cowfs apply -p'.");
		return EXIT_FAILED;
	}
	has_colour = stream_for(stdout).has_colour && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	for (short colour = 1; has_colour && colour < (short)G_N_ELEMENTS(looks); colour++)
		init_pair(colour, looks[colour].colour, -1);
	refresh();
	raw();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	return 0;
}

void terminal_close(void)
{
	endwin();
	swap_handlers();
}

int terminal_key(void)
{
	wint_t key;
	int kind;

	do {
		errno = 0;
		kind = get_wch(&key);
	} while (kind == ERR && (errno == EINTR || errno == EILSEQ));

	if (kind == ERR)
		return HANG_UP;
	if (kind == KEY_CODE_YES && key != KEY_ENTER && key != KEY_BACKSPACE)
		return SPECIAL((int)key);
	if (kind == KEY_CODE_YES)
		return key == KEY_ENTER ? '\n' : '\b';
	if (key == '\r')
		return '\n';
	return key == 0x7f ? '\b' : (int)key;
}

bool terminal_interrupted(void)
{
	nodelay(stdscr, true);
	int key = getch();
	nodelay(stdscr, false);
	if (key == ESCAPE || key == CONTROL('c'))
		return true;
	if (key != ERR)
		ungetch(key);
	return false;
}

/* A character that the C library does not know is drawn as U+FFFD. */
static int columns_of(const char *text)
{
	return abs(wcwidth((wchar_t)g_utf8_get_char(text)));
}

int text_columns(const char *text)
{
	int columns = 0;

	for (; *text; text = g_utf8_next_char(text))
		columns += columns_of(text);
	return columns;
}

size_t text_fitting(const char *text, int columns)
{
	const char *at = text;

	while (*at && (columns -= columns_of(at)) >= 0)
		at = g_utf8_next_char(at);
	return at - text;
}

void span_write(struct span *span, enum colour colour, const char *text, size_t length)
{
	const char *end = text + MIN(length, text_fitting(text, span->end - span->x));
	/* A bar in reverse has one colour. */
	enum colour shown = span->attributes & A_REVERSE ? COLOUR_PLAIN : colour;

	if (move(span->y, span->x) == ERR)
		return;
	attr_set(looks[shown].attributes | span->attributes, has_colour ? (short)shown : 0, NULL);
	for (; text < end; text = g_utf8_next_char(text)) {
		wchar_t c = (wchar_t)g_utf8_get_char(text);

		addnwstr(wcwidth(c) < 0 ? L"\uFFFD" : &c, 1);
		span->x += columns_of(text);
	}
	attr_set(A_NORMAL, 0, NULL);
}

void span_printf(struct span *span, enum colour colour, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	span_write(span, colour, text, strlen(text));
}

void span_fit(struct span *span, enum colour colour, const char *text)
{
	int room = span->end - span->x, excess = text_columns(text) - room;

	if (excess > 0) {
		size_t head = text_fitting(text, room / 3);

		span_write(span, colour, text, head);
		span_printf(span, COLOUR_DIM, "…");
		for (text += head, excess++; *text && excess > 0; text = g_utf8_next_char(text))
			excess -= columns_of(text);
	}
	span_write(span, colour, text, strlen(text));
}

void span_write_last(struct span *span, enum colour colour, const char *text)
{
	struct span last = *span;

	last.x = span->end = MAX(span->x, span->end - text_columns(text));
	span_write(&last, colour, text, strlen(text));
}

void span_fill(struct span *span)
{
	span_printf(span, COLOUR_PLAIN, "%*s", MAX(span->end - span->x, 0), "");
}
