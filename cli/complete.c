#include "complete.h"

#include "style.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/tables.h"
#include "session/registry.h"
#include "store/checkpoints.h"

/* A command line, as far as it is typed. */
struct line {
	const struct verb *verb;
	GPtrArray *options;
	const char *workspace;
	int operand_count;
	bool options_ended;

	const char *lead;  /* of the last word: an option that it starts with, or "" */
	const char *typed; /* the rest of it */
};

/* Shells print what they are offered as it is, so a name that needs escaping is left out. */
static void offer(const struct line *line, const char *word, const char *description)
{
	g_autofree char *safe_word = text_safe(word);
	g_autofree char *safe_description = text_safe(description);

	if (g_str_has_prefix(word, line->typed) && strcmp(word, safe_word) == 0)
		printf("%s%s\t%s\n", line->lead, word, safe_description);
}

static struct ws_workspace *open_quietly(const char *name)
{
	struct ws_workspace *ws = NULL;

	return ws_open(&ws, name && *name ? name : NULL, WS_EXISTING, &(struct ws_error){ 0 }) < 0
		       ? NULL
		       : ws;
}

static void offer_workspaces(const struct line *line)
{
	g_autoptr(GPtrArray) ids = NULL;
	struct places places = { 0 };
	struct ws_error err;

	if (places_find(&places, &err) == 0)
		ws_ids(&places, &ids, &err);
	for (guint i = 0; ids && i < ids->len; i++) {
		scoped(ws_workspace) ws = NULL;

		if (ws_locate_id(&ws, ids->pdata[i], &err) == 0)
			offer(line, ws->address, ws->project ?: "");
	}
	places_clear(&places);
}

static void offer_checkpoints(const struct line *line)
{
	scoped(ws_workspace) ws = open_quietly(line->workspace);
	g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) all = NULL;

	if (!ws || checkpoints_read(ws->store, &all) < 0)
		return;
	for (guint i = all->len; i-- > 0;) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);
		const char *what =
			checkpoint->kind == CHECKPOINT_RUN ? "start of a run" : checkpoint->label;
		g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, checkpoint->id);
		g_autofree char *time = style_time(checkpoint->time);
		g_autofree char *description = g_strjoin(" ", time, what, NULL);

		offer(line, number, description);
		if (checkpoint->label && g_hash_table_add(labels, checkpoint->label))
			offer(line, checkpoint->label, time);
	}
}

/* Offers the first name of rest, or all of it if no other change lies below that name. */
static void offer_below(const struct line *line, const char *dir, const char *rest, bool is_alone)
{
	bool misleads = !*dir && strchr("~-", *rest); /* it would pass for home, or an option */
	size_t length = is_alone ? strlen(rest) : strcspn(rest, "/") + 1;
	g_autofree char *word = g_strdup_printf("%s%.*s", misleads ? "./" : dir, (int)length, rest);

	offer(line, word, "");
}

/* What follows dir in each name of the changes, sorted. */
static GPtrArray *names_below(const struct changes *changes, const char *dir)
{
	GPtrArray *rests = g_ptr_array_new();

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];
		const char *names[] = { change->path, change->old_path };

		for (int j = 0; j < 2 && names[j] && !change->implied; j++) {
			const char *rest = path_below(names[j], dir);

			if (rest && *rest)
				g_ptr_array_add(rests, (void *)rest);
		}
	}
	g_ptr_array_sort(rests, path_compare_elements);
	return rests;
}

/* The ways out of the current directory, to changes that lie elsewhere. */
static void offer_ways_out(const struct line *line, const struct changes *changes)
{
	const struct ws_workspace *ws = changes->ws;
	g_autofree char *here = path_resolve(".");
	bool has_project = false, has_home = false;

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (change->implied || change_is_quiet(change) || path_within(change->path, here))
			continue;
		if (path_within(change->path, ws->project) && path_within(here, ws->project))
			has_project = true;
		else
			has_home |= path_within(change->path, ws->places.home);
	}
	if (has_project)
		offer(line, "../", "");
	if (has_home)
		offer(line, "~/", "");
}

static void offer_changes(const struct line *line)
{
	scoped(ws_workspace) ws = open_quietly(line->workspace);
	scoped(changes) changes = NULL;
	const char *slash = strrchr(line->typed, '/');
	g_autofree char *dir = g_strndup(line->typed, slash ? slash + 1 - line->typed : 0);

	if (!ws || changes_load(&changes, ws, &(struct changes_query){ .quick = true },
				&(struct ws_error){ 0 }) < 0)
		return;

	g_autofree char *expanded = g_str_has_prefix(dir, "~/")
					    ? g_strconcat(ws->places.home, dir + 1, NULL)
					    : g_strconcat(dir, ".", NULL);
	g_autofree char *resolved = path_resolve(expanded);
	g_autoptr(GPtrArray) rests = names_below(changes, resolved);

	for (guint i = 0, run; i < rests->len; i += run) {
		const char *rest = rests->pdata[i];
		g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));

		for (run = 1; i + run < rests->len && path_within(rests->pdata[i + run], name);)
			run++;
		offer_below(line, dir, rest, run == 1);
	}
	if (!slash)
		offer_ways_out(line, changes);
}

static void complete_value(const struct line *line, const struct verb_option *option)
{
	const char *value = option->value;
	g_auto(GStrv) choices = g_strsplit_set(value, "[|]", 0);

	if (strcmp(value, "PATH") == 0 || strcmp(value, "PATTERN") == 0) {
		puts("files");
		return;
	}
	puts("words");
	if (strcmp(option->name, "workspace") == 0)
		offer_workspaces(line);
	if (strcmp(value, "CHECKPOINT") == 0)
		offer_checkpoints(line);
	if (strcmp(option->name, "profile") == 0)
		for (const struct profile *profile = profiles; profile->name; profile++)
			offer(line, profile->name, "");
	for (char **choice = choices; strchr(value, '|') && *choice; choice++)
		if (**choice)
			offer(line, *choice, "");
}

static void complete_operand(const struct line *line)
{
	const char *operands = line->verb->operands ?: "";

	if (line->verb->takes_command) {
		puts(line->operand_count || strchr(line->typed, '/') ? "files" : "commands");
	} else if (strstr(operands, "DIR")) {
		puts("directories");
	} else if (strcmp(line->verb->name, "policy") == 0) {
		puts("files");
	} else {
		puts("words");
		if (strstr(operands, "CHECKPOINT") && !line->operand_count)
			offer_checkpoints(line);
		else if (strstr(operands, "PATH"))
			offer_changes(line);
	}
}

static void complete_option(const struct line *line)
{
	puts("words");
	for (guint i = 0; i < line->options->len; i++) {
		const struct verb_option *option = line->options->pdata[i];
		g_autofree char *word =
			g_strconcat(option->name[1] ? "--" : "-", option->name, NULL);

		offer(line, word, option->help);
	}
}

/* The option in word that takes a value, or NULL. *value is NULL unless the word has that too. */
static const struct verb_option *find_valued(const struct line *line, const char *word,
					     const char **value)
{
	bool is_long = word[1] == '-';
	size_t length = strcspn(word, "=");

	/* Letters can share a word, in which the first that takes a value takes the rest. */
	for (const char *at = word + 1; *at && (!is_long || at == word + 1); at++) {
		for (guint i = 0; i < line->options->len; i++) {
			const struct verb_option *option = line->options->pdata[i];
			const char *rest = is_long ? word + length : at + 1;
			bool matches = is_long ? length == strlen(option->name) + 2 &&
							 g_str_has_prefix(word + 2, option->name)
					       : *at == option->letter;

			if (matches && option->value) {
				*value = *rest ? rest + is_long : NULL;
				return option;
			}
		}
	}
	return NULL;
}

/* Returns the option whose value is the next word, or NULL. */
static const struct verb_option *read_word(struct line *line, const struct verb_option *waiting,
					   const char *word)
{
	const struct verb_option *option = waiting;
	const char *value = word;

	if (!waiting && (line->options_ended || word[0] != '-')) {
		line->operand_count++;
		line->options_ended |= line->verb->takes_command;
	} else if (!waiting) {
		line->options_ended = strcmp(word, "--") == 0;
		option = find_valued(line, word, &value);
	}
	if (option && value && strcmp(option->name, "workspace") == 0)
		line->workspace = value;
	return option && !value && option->value[0] != '[' ? option : NULL;
}

static void complete_arguments(struct line *line, int count, char **words)
{
	g_autoptr(GPtrArray) options = verb_options(line->verb);
	g_autofree char *lead = NULL;
	const struct verb_option *option = NULL;
	const char *value = NULL;

	line->options = options;
	for (int i = 0; i < count - 1; i++)
		option = read_word(line, option, words[i]);

	bool is_option = !option && !line->options_ended && line->typed[0] == '-';
	if (is_option && (option = find_valued(line, line->typed, &value)) && value) {
		line->lead = lead = g_strndup(line->typed, value - line->typed);
		line->typed = value;
	}
	if (is_option && !value)
		complete_option(line);
	else if (option)
		complete_value(line, option);
	else
		complete_operand(line);
}

static void complete_verb(const struct line *line)
{
	puts("words");
	for (const struct verb *const *verb = verbs; *verb; verb++)
		offer(line, (*verb)->name, (*verb)->summary);
	if (line->typed[0] == '-') {
		offer(line, "--help", "list the verbs");
		offer(line, "--version", "show the version");
	}
}

void complete(int count, char **words)
{
	struct line line = {
		.workspace = g_getenv("COWFS_WORKSPACE"),
		.lead = "",
		.typed = count ? words[count - 1] : "",
	};

	if (count <= 1 || (count == 2 && strcmp(words[0], "help") == 0))
		complete_verb(&line);
	else if ((line.verb = verb_find(words[0])))
		complete_arguments(&line, count - 1, words + 1);
}
