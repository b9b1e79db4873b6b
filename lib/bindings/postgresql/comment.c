// SPDX-License-Identifier: MIT
/* Finds the comments that belong to a statement.  Nothing here throws. */
#include "extension.h"

/* Further into a message, looking ahead for each of its statements would take too long. */
#define MAX_LOOK_AHEAD_LOCATION 4096

struct comment_labels comment_labels;
char comment_trace_id[TRACE_ID_BYTES + 1];

/* A long message that is known to have no trace's id, or NULL. */
static const char *untraced_text;

/* The statement that was read last in a message with several, so that none is read twice. */
static struct {
	const char *text; /* or NULL */
	int start;
	int next; /* the start of the following one, if there is one */
} place;

/* Where to begin reading so as to reach the statement at @location, and its leading comments. */
static int find_start(const char *text, int location)
{
	if (text != place.text)
		return 0;
	if (location < 0 || location >= place.next)
		return place.next;
	return location >= place.start ? place.start : 0;
}

static bool is_rest_blank(const char *at)
{
	struct token token = token_read(at);

	while (token.kind == TOKEN_COMMENT || token.kind == TOKEN_SEMICOLON)
		token = token_read(token.end);
	return token.kind == TOKEN_END;
}

/* False for almost every statement, which then need not be split into tokens. */
static bool may_have_pairs(const char *text, int location)
{
	bool is_early = location < MAX_LOOK_AHEAD_LOCATION;

	if (text == place.text)
		return true;
	if (settings.comment_keys)
		return !is_early || strstr(text, "/*");
	if (!is_early && text == untraced_text)
		return false;
	/* A search for one character is the quickest, and most statements have no slash. */
	if (strchr(text, '/') && strstr(text, TRACE_KEY))
		return true;
	untraced_text = is_early ? NULL : text;
	return false;
}

static void forget_pairs(void)
{
	comment_labels.count = 0;
	*comment_trace_id = '\0';
}

void comment_read(const char *text, int location)
{
	bool is_last = false;
	struct token token;
	int start;

	forget_pairs();
	if (!text || !may_have_pairs(text, location))
		return;

	start = find_start(text, location);
	for (token = token_read(text + start); token.kind != TOKEN_END;
	     token = token_read(token.end)) {
		if (token.kind == TOKEN_COMMENT)
			comment_read_pairs(token, &comment_labels, comment_trace_id);
		if (token.kind != TOKEN_SEMICOLON || is_last)
			continue;
		if (token.start - text < location) {
			/* Those were an earlier statement's. */
			forget_pairs();
			start = (int)(token.end - text);
		} else if (is_rest_blank(token.end)) {
			/* Rails appends its comment even after a semicolon. */
			is_last = true;
		} else {
			place.text = text;
			place.start = start;
			place.next = (int)(token.end - text);
			return;
		}
	}
}

void comment_forget(void)
{
	forget_pairs();
	place.text = NULL;
	untraced_text = NULL;
}
