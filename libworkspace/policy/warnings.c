/*
 * Warns about settings that are valid but have no effect. For a hide or ro rule that matches
 * nothing, it searches for the file that the user probably meant.
 */

#include "policy/private.h"

#include "base/path.h"
#include "policy/masks.h"
#include "policy/pattern.h"

#include <dirent.h>

/* Every run does this search, so it is bounded. docs/limits.md states the numbers. */
#define NAMES_PER_LISTING 2000
#define DIRECTORIES_PER_LISTING 32
#define COMPARISONS_MAX 100000
#define LOOKUP_COST 10 /* in comparisons */

/* Shorter names are too often one letter apart by chance. */
#define TYPO_LENGTH_MIN 6

#define QUOTES "[\"'`<>\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb]"
#define OTHER_HOME "^(?:.+~|%\\w+%|/(?:home|Users)/[^/]+)/"
#define LIST_SEPARATORS ":;,|"
#define REMARK_STARTS " \t#("

struct near_search {
	const struct policy *policy;
	GHashTable
		*listings; /* a directory, plus "**" if deep, to an array of struct folded_entry */
	int comparisons_left;
};

struct folded_entry {
	char *path, *folded;
};

/* A pattern matched as far as path; rest is its remaining components. */
struct near_match {
	char *path;
	char **rest;
	bool is_exact;
};

static void folded_entry_clear(void *data)
{
	g_free(((struct folded_entry *)data)->path);
	g_free(((struct folded_entry *)data)->folded);
}

/* Returns name case-folded, with "_" and "-" turned into spaces. */
static char *fold(const char *name)
{
	return g_strdelimit(casefold_name(name) ?: g_strdup(name), "_-", ' ');
}

static void read_names(const char *path, GArray *names, GPtrArray *dirs)
{
	DIR *dir = opendir(path);
	const struct dirent *entry;

	if (!dir)
		return;
	while (names->len < NAMES_PER_LISTING && (entry = readdir(dir))) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;

		struct folded_entry name = { path_join(path, entry->d_name), fold(entry->d_name) };

		g_array_append_val(names, name);
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".git") != 0 &&
		    strcmp(entry->d_name, "node_modules") != 0)
			g_ptr_array_add(dirs, name.path);
	}
	closedir(dir);
}

/* The names in dir; if deep, also those in the nearest directories below it. */
static const GArray *listing_of(struct near_search *search, const char *dir, bool deep)
{
	g_autofree char *key = path_join(dir, deep ? "**" : "");
	GArray *names = g_hash_table_lookup(search->listings, key);

	if (names)
		return names;

	g_autoptr(GPtrArray) dirs = g_ptr_array_new();
	/* Slow or dead mounts tend to lie in home and above it. */
	guint limit = deep && !path_within(search->policy->home, dir) ? DIRECTORIES_PER_LISTING : 1;

	names = owning_array(sizeof(struct folded_entry), folded_entry_clear);
	g_ptr_array_add(dirs, (char *)dir);
	for (guint i = 0; i < MIN(dirs->len, limit); i++)
		if (!policy_is_forbidden(search->policy, dirs->pdata[i]))
			read_names(dirs->pdata[i], names, dirs);
	g_hash_table_insert(search->listings, g_steal_pointer(&key), names);
	return names;
}

/* Whether one letter is added, dropped or changed, or two swapped, outside digits and extension. */
static bool is_typo(const char *a, const char *b)
{
	size_t head = path_shared(a, b), end_a = strlen(a), end_b = strlen(b);

	if (MIN(end_a, end_b) < TYPO_LENGTH_MIN || (head && memchr(a + 1, '.', head - 1)))
		return false;
	while (end_a > head && end_b > head && a[end_a - 1] == b[end_b - 1]) {
		end_a--;
		end_b--;
	}
	if (strspn(a + head, G_CSET_a_2_z " ") < end_a - head ||
	    strspn(b + head, G_CSET_a_2_z " ") < end_b - head)
		return false;
	if (end_a == head + 2 && end_b == head + 2)
		return a[head] == b[head + 1] && a[head + 1] == b[head];
	return MAX(end_a, end_b) <= head + 1;
}

static void push(GQueue *queue, const char *path, char **rest, bool is_exact)
{
	const struct near_match partial = { g_strdup(path), rest, is_exact };

	g_queue_push_tail(queue, g_memdup2(&partial, sizeof(partial)));
}

/* Queues the names that match the next component, exactly or nearly. */
static void advance(struct near_search *search, const struct near_match *at, bool typos,
		    GQueue *queue)
{
	bool deep = strcmp(at->rest[0], "**") == 0 && at->rest[1];
	char **component = at->rest + deep;
	g_autofree char *literal = pattern_literal(*component);
	g_autofree char *child = literal && !deep ? path_join(at->path, literal) : NULL;

	search->comparisons_left -= LOOKUP_COST;
	if (child && path_mode(child)) {
		push(queue, child, component + 1, at->is_exact);
		return;
	}

	const GArray *names = listing_of(search, at->path, deep);
	g_autofree char *folded = literal ? fold(literal) : casefold_name(*component);

	search->comparisons_left -= (int)names->len;
	for (guint i = 0; i < names->len; i++) {
		const struct folded_entry *name = &g_array_index(names, struct folded_entry, i);
		const char *text = path_name(name->path);
		g_autofree char *lower = literal ? NULL : casefold_name(text);

		if (literal ? strcmp(literal, text) == 0 : pattern_matches_name(*component, text))
			push(queue, name->path, component + 1, at->is_exact);
		else if (literal ? strcmp(folded, name->folded) == 0 ||
					   (typos && !deep && is_typo(folded, name->folded))
				 : (folded || lower) && pattern_matches_name(folded ?: *component,
									     lower ?: text))
			push(queue, name->path, component + 1, false);
	}
}

static bool is_protected(const struct policy *policy, enum option_key key, const char *path)
{
	g_autofree char *resolved = path_resolve(path);
	mode_t mode = path_mode(resolved);
	struct policy_verdict verdict = policy_evaluate(policy, resolved, mode);

	if (!verdict.root)
		return key == OPTION_HIDE && policy_hide_rule(policy, resolved, mode);
	return verdict.hidden_by || (key == OPTION_RO && verdict.read_only_by);
}

/*
 * Returns whether the pattern matches a file exactly. If *found is NULL, sets it to the first exact
 * or near match that no rule protects.
 */
static bool search_pattern(struct near_search *search, enum option_key key, const char *pattern,
			   bool typos, char **found)
{
	g_auto(GStrv) components = g_strsplit(pattern + 1, "/", 0);
	GQueue queue = G_QUEUE_INIT;
	bool matches = false;

	push(&queue, "/", components, true);
	while (queue.length) {
		g_autofree struct near_match *at = g_queue_pop_head(&queue);
		g_autofree char *path = at->path;

		if (matches)
			continue;
		if (*at->rest && **at->rest) {
			if (search->comparisons_left > 0)
				advance(search, at, typos, &queue);
			continue;
		}
		matches = at->is_exact && (!*at->rest || S_ISDIR(path_mode(path)) ||
					   g_file_test(path, G_FILE_TEST_IS_DIR));
		if (!*found && !is_protected(search->policy, key, path))
			*found = g_steal_pointer(&path);
	}
	return matches;
}

/* Whether the component of text that holds the byte at cut is the name of a file. */
static bool is_within_name(const char *text, const char *cut, const char *home, const char *dir)
{
	g_autofree char *head = g_strndup(text, strchrnul(cut, '/') - text);
	g_autofree char *path = expand_path(head, home, dir);

	return path_mode(path) != 0;
}

/* Lists what value may have meant: itself unquoted, the part before a remark, or list items. */
static GPtrArray *readings_of(const char *value, const char *home, const char *dir)
{
	GPtrArray *readings = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *valid = g_utf8_make_valid(value, -1);
	g_autofree char *normal = g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);
	g_auto(GStrv) unquoted = g_regex_split_simple(QUOTES, normal, 0, 0);
	char *text = g_strstrip(g_strjoinv("", unquoted));

	g_ptr_array_add(readings, text);
	if (text[0] == '~' && text[1] != '/')
		g_ptr_array_add(readings, g_strconcat("~/", text + 1, NULL));
	for (const char *cut = text; (cut = strpbrk(cut, LIST_SEPARATORS REMARK_STARTS)); cut++) {
		bool continues_glob =
			cut > text && cut[-1] == '*' && *cut == ' ' && g_ascii_isalnum(cut[1]);

		if (continues_glob || is_within_name(text, cut, home, dir))
			continue;
		g_ptr_array_add(readings, g_strndup(text, cut - text));
		if (strchr(LIST_SEPARATORS, *cut))
			g_ptr_array_add(readings,
					g_strndup(cut + 1, strcspn(cut + 1, LIST_SEPARATORS)));
	}
	return readings;
}

static void search_text(struct near_search *search, enum option_key key, const char *text,
			const char *dir, char **found)
{
	/* A fragment such as "~" or "*" would match in any case. */
	if (*found || !text[strspn(text, "~*?./")] || pattern_check(text, NULL) < 0)
		return;

	g_autofree char *pattern = pattern_make(text, search->policy->home, dir);

	search_pattern(search, key, pattern, false, found);
}

/* Tries the value from home, if it starts with another machine's home or a stray prefix. */
static void search_from_home(struct near_search *search, const struct setting *setting,
			     char **found)
{
	g_autofree char *valid = g_utf8_make_valid(setting->value, -1);
	g_auto(GStrv) parts = g_regex_split_simple(OTHER_HOME, valid, 0, 0);
	g_autofree char *text = parts[0] && parts[1] ? g_strconcat("~/", parts[1], NULL) : NULL;

	if (text)
		search_text(search, setting->key, text, search->policy->project, found);
}

/* Tries a relative value from the current directory, and as a directory in home. */
static void search_other_starts(struct near_search *search, const struct setting *setting,
				const char *here, char **found)
{
	const char *value = setting->value;
	g_autofree char *in_home = path_join(search->policy->home, value);
	g_autofree char *from_home = g_strconcat("~/", value, NULL);

	if (value[0] == '/' || pattern_after_home(value))
		return;
	if (setting->rank == RANK_COMMAND_LINE && strchr(value, '/'))
		search_text(search, setting->key, value, here, found);
	if (setting->rank != RANK_PROJECT_FILE && !g_str_has_prefix(value, "./") &&
	    S_ISDIR(path_mode(in_home)))
		search_text(search, setting->key, from_home, here, found);
}

/* If the setting matches no file: an unprotected path that it nearly matches, or NULL. */
static char *find_near_miss(struct near_search *search, const struct setting *setting)
{
	const struct policy *policy = search->policy;
	g_autofree char *found = NULL;

	if (search->comparisons_left <= 0 ||
	    search_pattern(search, setting->key, setting->target, true, &found))
		return NULL;

	g_autofree char *here = path_resolve(".");
	bool from_here = setting->key == OPTION_RO && setting->rank == RANK_COMMAND_LINE;
	const char *dir = from_here ? here : policy->project;
	const char *rest = pattern_after_home(setting->value) ?: setting->value;

	if (rest[strspn(rest, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./*_-")]) {
		g_autoptr(GPtrArray) readings = readings_of(setting->value, policy->home, dir);

		for (guint i = 0; i < readings->len; i++)
			search_text(search, setting->key, g_strstrip((char *)readings->pdata[i]),
				    dir, &found);
	}
	search_from_home(search, setting, &found);
	search_other_starts(search, setting, here, &found);
	return g_steal_pointer(&found);
}

#define OUTSIDE_ROOTS "it is outside every root; add its directory with --dir"

static bool restricts(const struct setting *setting)
{
	return setting->key == OPTION_HIDE || setting->key == OPTION_RO;
}

static bool names_something(const struct policy *policy, const char *text)
{
	g_autofree char *path = expand_path(text, policy->home, policy->project);

	return path_mode(path) != 0;
}

/* Whether value is several rules in one. A name may hold spaces, so each word must be plausible. */
static bool looks_like_list(const struct policy *policy, const char *value)
{
	g_auto(GStrv) words = g_strsplit_set(value, " \t,", 0);

	if (g_strv_length(words) < 2 || names_something(policy, value))
		return false;
	for (char **word = words; *word; word++)
		if (**word != '*' && !pattern_after_home(*word) && !names_something(policy, *word))
			return false;
	return true;
}

/* Whether value uses a variable that is set, other than a leading $HOME. */
static bool has_variable(const char *value)
{
	for (const char *at = pattern_after_home(value) ?: value; (at = strchr(at, '$')); at++) {
		const char *start = at + 1 + (at[1] == '{');
		g_autofree char *name =
			g_strndup(start, strspn(start, G_CSET_A_2_Z G_CSET_DIGITS "_"));

		if (*name && g_getenv(name) && (at == value || at[-1] != '\\'))
			return true;
	}
	return false;
}

/* Each why_ineffective function returns why a setting has no effect, or NULL if it has one. */

static const char *why_ineffective_path(const struct policy *policy, const struct setting *setting,
					const char *literal)
{
	g_autofree char *path = path_resolve(literal);
	g_autofree char *in_project = g_strconcat(policy->project, literal, NULL);
	mode_t mode = path_mode(path);
	struct policy_verdict verdict = policy_evaluate(policy, path, mode);

	if (policy_is_forbidden(policy, path))
		return restricts(setting) ? NULL : "cowfs's own files are never shown";
	if (!verdict.root && !mode && path_mode(in_project))
		return "it starts from /; write ./ before a path in the project";
	if (!verdict.root && mode && !restricts(setting))
		return OUTSIDE_ROOTS;
	if ((restricts(setting) || setting->key == OPTION_MASK) && verdict.shared_by)
		return "it is shared, and no rule holds in a share";
	if (setting->key == OPTION_RO && setting->rank == RANK_COMMAND_LINE && verdict.hidden_by)
		return "it is hidden; show it as well";
	if (setting->key == OPTION_MASK && S_ISDIR(mode))
		return "it is a directory; name its files";
	if (setting->key != OPTION_KEEP)
		return NULL;
	if (policy_autorun(policy, path, mode))
		return "an autorun file is never kept; review and apply it";
	return policy_is_secret(policy, path) ? "it is hidden; show it as well" : NULL;
}

static const char *why_ineffective_pattern(const struct policy *policy,
					   const struct setting *setting)
{
	g_autofree char *literal = pattern_literal(setting->target);

	if (looks_like_list(policy, setting->value))
		return "it is read as one name; give each its own rule";
	if (has_variable(setting->value) && !names_something(policy, setting->value))
		return "no variable is expanded, except $HOME at the start";
	return literal ? why_ineffective_path(policy, setting, literal) : NULL;
}

/* A 'net = none' of higher rank is a deliberate override, and gets no warning. */
static const char *why_ineffective_net(const struct policy *policy, const struct setting *setting)
{
	enum net_mode mode = policy_net(policy);

	if (setting->key == OPTION_DENY_NET)
		return mode == NET_HOST ? "'net = host' filters nothing" : NULL;
	if (mode == NET_NONE && setting->rank >= policy_setting(policy, OPTION_NET)->rank)
		return "'net = none' lets nothing in or out";
	return NULL;
}

/* An agent whose login was moved outside the roots would only report that it is logged out. */
static const char *why_ineffective_profile(const struct policy *policy,
					   const struct setting *setting)
{
	g_autofree char *literal =
		setting->key == OPTION_KEEP ? pattern_literal(setting->target) : NULL;
	g_autofree char *path =
		literal && S_ISREG(path_mode(literal)) ? path_resolve(literal) : NULL;

	return path && !policy_evaluate(policy, path, S_IFREG).root ? OUTSIDE_ROOTS : NULL;
}

static const char *why_ineffective(const struct policy *policy, const struct setting *setting)
{
	bool is_pattern =
		setting->key == OPTION_RO || run_options[setting->key].type == VALUE_PATTERN;

	if (setting->built_in)
		return why_ineffective_profile(policy, setting);
	switch (setting->key) {
	case OPTION_ALLOW_NET:
	case OPTION_DENY_NET:
	case OPTION_PUBLISH:
	case OPTION_SSH:
		return why_ineffective_net(policy, setting);
	case OPTION_EMPTY_HOME:
		if (setting != policy_setting(policy, setting->key) ||
		    !policy_switch(policy, setting->key))
			return NULL;
		return strcmp(policy->home, policy->project) == 0 ? "home is the project" : NULL;
	default:
		return is_pattern ? why_ineffective_pattern(policy, setting) : NULL;
	}
}

/* Whether a share bypasses the rule. Built-in "**" rules are skipped: they match any share. */
static bool is_bypassed_by(const struct rule *rule, const char *share)
{
	if (rule->kind == RULE_HIDE || rule->kind == RULE_READ_ONLY || rule->kind == RULE_MASK)
		return pattern_may_lead_through(rule->pattern, share);
	if (rule->kind != RULE_SECRET || !pattern_leads_through(rule->pattern, share))
		return false;

	g_autofree char *secret = pattern_literal(rule->pattern);

	return secret && path_mode(secret);
}

static void warn_bypassed_rules(struct policy *policy, const struct setting *share)
{
	for (guint i = 0; i < policy->rules->len; i++) {
		const struct rule *rule = policy->rules->pdata[i];

		if (is_bypassed_by(rule, share->target))
			policy_warn(policy,
				    "%s: the rule for '%s' (%s) does not hold in the shared '%s'",
				    share->source, rule->pattern,
				    *rule->why ? rule->why : rule->source, share->value);
	}
}

static void suggest_name(struct policy *policy, const struct setting *setting,
			 struct near_search *search)
{
	g_autofree char *path = find_near_miss(search, setting);
	g_autofree char *label = path ? path_abbreviate(path, policy->home) : NULL;

	if (path)
		policy_warn(policy, "%s: '%s = %s' %s nothing; did you mean '%s'?", setting->source,
			    run_options[setting->key].name, setting->value,
			    setting->key == OPTION_HIDE ? "hides" : "protects", label);
}

void policy_warn_about_settings(struct policy *policy)
{
	g_autoptr(GHashTable) listings = owning_table((GDestroyNotify)g_array_unref);
	struct near_search search = { policy, listings, COMPARISONS_MAX };

	for (guint i = 0; i < policy->settings->len; i++) {
		const struct setting *setting = policy->settings->pdata[i];
		const char *why = why_ineffective(policy, setting);

		if (why)
			policy_warn(policy, "%s: '%s = %s' has no effect: %s", setting->source,
				    run_options[setting->key].name, setting->value, why);
		else if (restricts(setting) && !setting->built_in)
			suggest_name(policy, setting, &search);
		if (setting->key == OPTION_MASK)
			mask_warn(policy, setting);
		if (setting->key == OPTION_SHARE && S_ISDIR(path_mode(setting->target)))
			warn_bypassed_rules(policy, setting);
	}
}
