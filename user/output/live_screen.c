#include "output/live_screen.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "output/buffer.h"
#include "output/losses.h"

#define COLUMN_WIDTH 11
#define DETAIL_INDENT 4
#define FIRST_ROW_LINE 3
#define CONTROL_L ('L' & 0x1f)
#define KEYS_HELP "q quit  p pause  s or Left, Right sort  Up, Down choose  Enter functions"

struct moment {
	struct live_rows rows;
	struct summary summary; /* only its numbers */
	bool is_there;
};

struct live_screen {
	FILE *terminal;
	SCREEN *curses;
	char *title;
	const char *first_order;
	int real_error, kept_error; /* standard error, and what stands in for it; -1 if that is no terminal */
	bool has_gone;

	struct moment shown, waiting;
	bool is_paused, is_open; /* the chosen row shows its details */
	size_t order;
	char *chosen_name; /* NULL for whichever row is first */
	long first_line;   /* of the list, at the top of the screen */
};

/* A failure to allocate ends the program from anywhere. */
static struct live_screen *open_screen;

static void close_at_exit(void)
{
	live_screen_close(open_screen);
}

struct live_screen *live_screen_new(const char *title, const char *first_order)
{
	FILE *terminal = fopen("/dev/tty", "r+e");

	if (!terminal) {
		error_set(STATUS_BAD_INPUT, "--live needs a terminal: %s", strerror(errno));
		error_hint("to print each second's totals, use -i 1s");
		return NULL;
	}
	setlocale(LC_CTYPE, "");
	SCREEN *curses = newterm(NULL, terminal, terminal);
	bool can_move = curses && tigetstr("cup");

	if (curses)
		endwin();
	if (!can_move) {
		error_set(STATUS_BAD_INPUT, "--live cannot draw on a terminal of type '%s'", getenv("TERM") ?: "");
		error_hint("set TERM, as to xterm, or use -i 1s");
		if (curses)
			delscreen(curses);
		fclose(terminal);
		return NULL;
	}
	struct live_screen *screen = xcalloc(1, sizeof(*screen));

	*screen = (struct live_screen){ terminal, curses, xstrdup(title), first_order, -1, .kept_error = -1 };
	return screen;
}

/* Writes as much of it as fits, up to any tab. What the locale cannot show is a '?'. */
static void put_clipped(const char *text)
{
	for (size_t length = strcspn(text, "\t"); length;) {
		uint32_t code_point = '?';
		size_t size = utf8_decode(text, length, &code_point) ?: 1;
		int width = MB_CUR_MAX > 1 || code_point < 0x80 ? wcwidth((wchar_t)code_point) : -1;

		if (getcurx(stdscr) + abs(width) >= COLS)
			return;
		addnstr(width < 0 ? "?" : text, width < 0 ? 1 : (int)size);
		text += size;
		length -= size;
	}
}

static void put_line(long line, const char *text, attr_t style)
{
	if (move((int)line, 0) == ERR)
		return;
	put_clipped(text);
	mvchgat((int)line, 0, -1, style, 0, NULL);
}

/* The figures come first, as a key can be as long as a statement. */
static void put_columns(long line, const char *const *texts, size_t count, const char *name, attr_t style)
{
	struct buffer text = { 0 };

	for (size_t i = 0; i < count; i++)
		put_format(&text, "%*s ", COLUMN_WIDTH - 1, texts[i]);
	put_format(&text, " %s%c", name, '\0');
	put_line(line, text.data, style);
	buffer_free(&text);
}

static void draw_heading(const struct live_screen *screen)
{
	const struct summary *summary = &screen->shown.summary;
	const struct live_rows *rows = &screen->shown.rows;
	struct buffer text = { 0 };

	put_line(0, screen->title, A_BOLD);
	put_format(&text, "%" PRIu64 "s, %zu rows", (uint64_t)(summary->elapsed_ns / NS_PER_SECOND), rows->rows.count);
	if (rows->column_count)
		put_format(&text, " by %s", rows->titles[screen->order]);
	for (const struct loss *loss = losses; loss < losses + LOSS_COUNT; loss++)
		if (loss_value(loss, summary))
			put_format(&text, ", %s %" PRIu64, loss->name, loss_value(loss, summary));
	put_format(&text, "%s%c", screen->is_paused ? "  PAUSED (the trace goes on)" : "", '\0');
	put_line(1, text.data, A_NORMAL);
	buffer_free(&text);
	put_columns(2, rows->titles, rows->column_count, rows->heading ?: "", A_REVERSE);
	if (rows->column_count)
		mvchgat(2, (int)screen->order * COLUMN_WIDTH, COLUMN_WIDTH - 1, A_BOLD | A_UNDERLINE, 0, NULL);
	if (LINES > FIRST_ROW_LINE + 1)
		put_line(LINES - 1, KEYS_HELP, A_DIM);
}

static long chosen_index(const struct live_screen *screen)
{
	vec_each(row, &screen->shown.rows.rows)
		if (screen->chosen_name && text_equals(row->name, screen->chosen_name))
			return row - screen->shown.rows.rows.items;
	return 0;
}

static long lines_for_rows(void)
{
	return MAX(LINES - FIRST_ROW_LINE - 1, 1);
}

static void draw_rows(struct live_screen *screen)
{
	const struct live_rows *rows = &screen->shown.rows;
	long chosen = chosen_index(screen), room = lines_for_rows(), line = FIRST_ROW_LINE;
	const string_list *details = screen->is_open && rows->rows.count ? &rows->rows.items[chosen].details : NULL;
	long detail_lines = details ? MAX((long)details->count, 1) : 0;

	/* It scrolls as little as shows the chosen row and its details, and leaves no room unused. */
	screen->first_line = MIN(screen->first_line, MAX((long)rows->rows.count + detail_lines - room, 0));
	screen->first_line = MIN(MAX(screen->first_line, chosen + detail_lines - room + 1), chosen);
	vec_each(row, &rows->rows) {
		long i = row - rows->rows.items;

		if (i < screen->first_line || line >= FIRST_ROW_LINE + room)
			continue;
		put_columns(line++, row->texts, rows->column_count, row->name, i == chosen ? A_STANDOUT : A_NORMAL);
		if (i != chosen || !details)
			continue;
		for (size_t j = 0; j < MAX(details->count, 1) && line < FIRST_ROW_LINE + room; j++)
			if (move((int)line++, DETAIL_INDENT) != ERR)
				put_clipped(details->count ? details->items[j] : "no functions: add -g");
	}
}

static void draw(struct live_screen *screen)
{
	if (screen->has_gone)
		return;
	live_rows_sort(&screen->shown.rows, screen->order);
	erase();
	draw_heading(screen);
	draw_rows(screen);
	refresh();
}

void live_screen_begin(struct live_screen *screen)
{
	if (isatty(STDERR_FILENO) && (screen->kept_error = memfd_create("messages", MFD_CLOEXEC)) >= 0) {
		screen->real_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
		dup2(screen->kept_error, STDERR_FILENO);
	}
	open_screen = screen;
	atexit(close_at_exit);
	refresh();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	draw(screen);
}

static void show_waiting(struct live_screen *screen)
{
	if (screen->is_paused || !screen->waiting.is_there)
		return;
	live_rows_free(&screen->shown.rows);
	screen->shown = screen->waiting;
	screen->waiting = (struct moment){ 0 };
	for (size_t i = 0; screen->first_order && i < screen->shown.rows.column_count; i++) {
		if (text_equals(screen->shown.rows.titles[i], screen->first_order)) {
			screen->order = i;
			screen->first_order = NULL;
		}
	}
}

void live_screen_show(struct live_screen *screen, struct live_rows *rows, const struct summary *summary)
{
	live_rows_free(&screen->waiting.rows);
	screen->waiting = (struct moment){ *rows, *summary, true };
	show_waiting(screen);
	draw(screen);
}

int live_screen_descriptor(const struct live_screen *screen)
{
	return screen->has_gone ? -1 : fileno(screen->terminal);
}

/* The choice follows its row as the order changes. */
static void choose(struct live_screen *screen, long step)
{
	const struct live_rows *rows = &screen->shown.rows;
	long index = MAX(MIN(chosen_index(screen) + step, (long)rows->rows.count - 1), 0);

	free(screen->chosen_name);
	screen->chosen_name = rows->rows.count ? xstrdup(rows->rows.items[index].name) : NULL;
}

static void take_key(struct live_screen *screen, int key)
{
	size_t columns = MAX(screen->shown.rows.column_count, 1);

	if (key == 'p' || key == ' ') {
		screen->is_paused = !screen->is_paused;
		show_waiting(screen);
	} else if (key == 's' || key == KEY_RIGHT || key == KEY_LEFT) {
		screen->order = (screen->order + (key == KEY_LEFT ? columns - 1 : 1)) % columns;
	} else if (key == KEY_UP || key == 'k' || key == KEY_PPAGE) {
		choose(screen, key == KEY_PPAGE ? -lines_for_rows() : -1);
	} else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE) {
		choose(screen, key == KEY_NPAGE ? lines_for_rows() : 1);
	} else if (key == '\n' || key == KEY_ENTER) {
		choose(screen, 0);
		screen->is_open = !screen->is_open;
	} else if (key == CONTROL_L) {
		clearok(curscr, TRUE);
	}
	draw(screen);
}

bool live_screen_take_keys(struct live_screen *screen)
{
	struct pollfd terminal = { live_screen_descriptor(screen), .events = POLLIN };

	/* Under nohup no signal says so. */
	screen->has_gone |= poll(&terminal, 1, 0) > 0 && (terminal.revents & (POLLHUP | POLLERR));
	for (int key; !screen->has_gone && (key = getch()) != ERR;) {
		if (key == 'q' || key == 'Q')
			return false;
		take_key(screen, key);
	}
	return true;
}

static void print_kept_messages(const struct live_screen *screen)
{
	char text[BUFSIZ];

	dup2(screen->real_error, STDERR_FILENO);
	close(screen->real_error);
	lseek(screen->kept_error, 0, SEEK_SET);
	for (ssize_t size; (size = read(screen->kept_error, text, sizeof(text))) > 0;)
		fwrite(text, 1, (size_t)size, stderr);
	close(screen->kept_error);
}

void live_screen_close(struct live_screen *screen)
{
	if (!screen)
		return;
	open_screen = NULL;
	if (!isendwin())
		endwin();
	delscreen(screen->curses);
	fclose(screen->terminal);
	if (screen->kept_error >= 0)
		print_kept_messages(screen);
	live_rows_free(&screen->shown.rows);
	live_rows_free(&screen->waiting.rows);
	free(screen->chosen_name);
	free(screen->title);
	free(screen);
}
