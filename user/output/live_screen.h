/* The full-screen table of --live. It uses the terminal itself, so the report can still go to a file or a pipe. */
#pragma once

#include "output/live_rows.h"

struct live_screen;

/* Fails if there is no terminal that can do it. Nothing is drawn yet. */
struct live_screen *live_screen_new(const char *title, const char *first_order);
/* Takes over the terminal. What is written to standard error from now on is kept until it is closed. */
void live_screen_begin(struct live_screen *screen);
/* Takes over `rows`. While the view is paused they wait. */
void live_screen_show(struct live_screen *screen, struct live_rows *rows, const struct summary *summary);
/* Polls as readable when a key has been pressed; -1 once the terminal has gone. */
int live_screen_descriptor(const struct live_screen *screen);
/* Obeys the keys that are waiting, and any change of size. Gives false if one asks to quit. */
bool live_screen_take_keys(struct live_screen *screen);
/* Restores the terminal. Takes NULL too. */
void live_screen_close(struct live_screen *screen);
