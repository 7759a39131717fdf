#include "apply_hunks.h"

#include "output.h"
#include "style.h"

#include "changes/patch.h"
#include "changes/units.h"

struct interview {
	const struct changes *changes;
	struct stream stream;
	struct line_sink sink;
	bool has_quit;
};

static void print_help(void)
{
	say("y - apply this");
	say("n - leave this pending");
	say("a - apply this and the rest of the file");
	say("d - leave this and the rest of the file");
	say("s - split this hunk into smaller ones");
	say("q - leave all that follows, and apply what is chosen");
}

/* Returns one of keys. The end of the input quits. */
static int ask(struct interview *interview, const char *question, const char *keys)
{
	g_autofree char *line = NULL;
	size_t size = 0;

	for (;;) {
		stream_printf(&interview->stream, COLOUR_BOLD, "%s [%s,?]? ", question, keys);
		fflush(stdout);

		bool is_answered = getline(&line, &size, stdin) >= 0;
		int key = is_answered ? g_ascii_tolower(*g_strstrip(line)) : 'q';

		if (!is_answered || !isatty(STDIN_FILENO))
			stream_end(&interview->stream);
		interview->has_quit = key == 'q';
		if (g_ascii_isalpha(key) && strchr(keys, key))
			return key;
		print_help();
	}
}

static void print_heading(const struct interview *interview, const struct change *change)
{
	const struct ws_workspace *ws = interview->changes->ws;
	g_autofree char *name = style_change(ws, change);
	g_autofree char *warning = patch_warning(change);

	stream_printf(&interview->stream, COLOUR_BOLD, "%s", name);
	if (change->old->mode != change->new->mode)
		stream_printf(&interview->stream, COLOUR_PLAIN, " (mode %o => %o)",
			      change->old->mode & ALLPERMS, change->new->mode &ALLPERMS);
	if (*warning)
		stream_printf(&interview->stream, COLOUR_ALARM, " (%s)", warning);
	stream_end(&interview->stream);
}

static void ask_about_hunks(struct interview *interview, struct hunks *hunks)
{
	int key = 0;

	for (guint i = 0; i < hunks->list->len && !interview->has_quit && key != 'd';) {
		bool can_split = g_array_index(hunks->list, struct hunk, i).count > 1;

		if (key != 'a') {
			g_autofree char *question =
				g_strdup_printf("(%u/%u) Apply this hunk", i + 1, hunks->list->len);

			hunks_render(hunks, i, &interview->sink);
			key = ask(interview, question, can_split ? "y,n,a,d,s,q" : "y,n,a,d,q");
		}
		if (key == 's')
			say("Split into %u hunks.", hunks_split(hunks, i));
		else
			hunks_choose(hunks, i++, key == 'y' || key == 'a');
	}
}

static guint count_chosen(const struct hunks *hunks)
{
	guint count = 0;

	for (guint i = 0; i < hunks->edits->len; i++)
		count += g_array_index(hunks->edits, struct edit, i).chosen;
	return count;
}

static bool ask_about_whole(struct interview *interview, const struct change *change)
{
	const struct patch_style style = { .for_people = true };
	g_autofree char *path = style_path(interview->changes->ws, change->path);
	g_autofree char *question = g_strdup_printf("Apply this change to %s", path);

	patch_render(interview->changes, change, &style, &interview->sink);
	int key = ask(interview, question, "y,n,a,d,q");
	return key == 'y' || key == 'a';
}

/* Returns whether any of the change is chosen, and sets the pick's part if not all is. */
static bool ask_about(struct interview *interview, struct pick *pick)
{
	const struct change *change = pick->change;

	if (!S_ISREG(change->old->mode) || !S_ISREG(change->new->mode))
		return ask_about_whole(interview, change);

	scoped_comparison comparison = compare_change(interview->changes, change, false);
	if (comparison.body != BODY_TEXT)
		return ask_about_whole(interview, change);
	print_heading(interview, change);
	ask_about_hunks(interview, comparison.hunks);

	guint chosen = count_chosen(comparison.hunks);
	if (chosen > 0 && chosen < comparison.hunks->edits->len)
		pick->part = hunks_build(comparison.hunks);
	return chosen > 0;
}

GArray *ask_about_picks(const struct changes *changes, const GArray *picks)
{
	struct interview interview = { .changes = changes, .stream = stream_for(stdout) };
	GArray *chosen = picks_new();

	interview.sink = (struct line_sink){ stream_diff_line, &interview.stream };
	for (guint i = 0; i < picks->len && !interview.has_quit; i++) {
		const struct change *change = g_array_index(picks, struct pick, i).change;
		struct pick pick = { .change = change_as_rename(changes, change) };

		/* A move is one question, asked at its deletion. */
		if (!change->implied && pick.change->moved_to != change &&
		    ask_about(&interview, &pick))
			picks_add(chosen, pick);
	}
	picks_sort(chosen);
	return chosen;
}
