#include "policy/links.h"

#include "base/path.h"
#include "policy/pattern.h"
#include "policy/private.h"

#include <dirent.h>

/* The scan is bounded, so that a large directory or a symlink loop does not slow a run. */
#define HOPS_MAX 8
#define ENTRIES_PER_DIRECTORY 4096
#define DIRECTORIES_PER_RULE 64

/* One position in the walk along a rule's pattern, which has been resolved as far as path. */
struct link_cursor {
	const struct rule *rule;
	char *path;
	const char *rest; /* the remaining pattern, starting at a slash */
	const char *via;  /* the link that led here, or NULL */
	bool is_chosen;   /* CHOSEN_BY_LINK applies; via then stays that link */
	int hops;
	int levels; /* how many levels below a full match to scan for links */
};

/* The symlinks and subdirectories of a directory, as full paths. */
struct link_listing {
	GPtrArray *links, *dirs;
};

struct link_scan {
	struct policy *policy;
	GQueue cursors;
	GHashTable *types;    /* path to its S_IFMT bits */
	GHashTable *listings; /* path to struct link_listing */
	GHashTable *crossed;  /* the current rule's copies: pattern to symlink */
	GPtrArray *off_limits;
	int directories_left;

	const struct link_scan_options *scan_options; /* NULL except in a scan for new links */
	bool changes_view;
};

static bool is_off_limits(const struct link_scan *scan, const char *path)
{
	for (guint i = 0; i < scan->off_limits->len; i++)
		if (path_within(path, scan->off_limits->pdata[i]))
			return true;
	return false;
}

static void watch(const struct link_scan *scan, const char *dir, const char *name)
{
	if (scan->scan_options && scan->scan_options->watch)
		scan->scan_options->watch(dir, name, scan->scan_options->context);
}

/* Returns path's cached S_IFMT bits, or 0 if it is missing or off limits. */
static mode_t type_of(struct link_scan *scan, const char *path)
{
	void *known;

	if (is_off_limits(scan, path))
		return 0;
	if (g_hash_table_lookup_extended(scan->types, path, NULL, &known))
		return GPOINTER_TO_UINT(known);

	g_autofree char *parent = path_parent(path);

	/* Home is already resolved, and its ancestors would raise many useless events. */
	if (!path_within(scan->policy->home, path))
		watch(scan, parent, path_name(path));

	mode_t type = path_mode(path) & S_IFMT;

	g_hash_table_insert(scan->types, g_strdup(path), GUINT_TO_POINTER(type));
	return type;
}

static void listing_free(void *data)
{
	struct link_listing *listing = data;

	g_ptr_array_unref(listing->links);
	g_ptr_array_unref(listing->dirs);
	g_free(listing);
}

static const struct link_listing *listing_of(struct link_scan *scan, const char *path)
{
	struct link_listing *listing = g_hash_table_lookup(scan->listings, path);

	if (listing)
		return listing;
	listing = g_new(struct link_listing, 1);
	listing->links = g_ptr_array_new_with_free_func(g_free);
	listing->dirs = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_insert(scan->listings, g_strdup(path), listing);
	watch(scan, path, "");

	DIR *dir = opendir(path);
	const struct dirent *entry;

	for (int left = ENTRIES_PER_DIRECTORY; dir && left && (entry = readdir(dir)); left--) {
		if (entry->d_type == DT_REG || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0)
			continue;

		g_autofree char *child = path_join(path, entry->d_name);
		mode_t type = entry->d_type ? (mode_t)DTTOIF(entry->d_type) : type_of(scan, child);

		if (S_ISLNK(type) || S_ISDIR(type))
			g_ptr_array_add(S_ISLNK(type) ? listing->links : listing->dirs,
					g_steal_pointer(&child));
	}
	if (dir)
		closedir(dir);
	return listing;
}

static void push_cursor(struct link_scan *scan, struct link_cursor cursor, const char *path)
{
	cursor.path = g_strdup(path);
	g_queue_push_tail(&scan->cursors, g_memdup2(&cursor, sizeof(cursor)));
}

/* Whether the rule restricts access. Other rules follow no symlink that only a glob matches. */
static bool is_protective(const struct rule *rule)
{
	return rule->kind == RULE_SECRET || rule->kind == RULE_HIDE ||
	       rule->kind == RULE_READ_ONLY || rule->kind == RULE_AUTORUN ||
	       rule->kind == RULE_MASK;
}

/* Whether a symlink is untrusted: it may come from a clone, or from a sandbox through a share. */
static bool may_be_planted(const struct policy *policy, const char *link)
{
	return policy_is_shared(policy, link) ||
	       (path_within(link, policy->project) && !path_within(policy->home, policy->project));
}

/*
 * Prepends the symlink's target to way, the path still to resolve. Returns the directory to resolve
 * it from, or NULL if the symlink is unreadable or the rule must not follow it.
 */
static char *enter_link(const struct link_scan *scan, const struct rule *rule, const char *link,
			GString *way)
{
	if (!is_protective(rule) && may_be_planted(scan->policy, link))
		return NULL;

	g_autofree char *text = g_file_read_link(link, NULL);

	if (!text)
		return NULL;
	g_string_prepend_c(way, '/');
	g_string_prepend(way, text);
	return text[0] == '/' ? g_strdup("/") : path_parent(link);
}

/*
 * Resolves the symlink at the cursor by one step; the result may be a symlink too. Walks one
 * component at a time, so that symlinks on the way are also watched. NULL on failure.
 */
static char *next_hop(struct link_scan *scan, const struct link_cursor *cursor)
{
	g_autoptr(GString) way = g_string_new(NULL);
	char *path = enter_link(scan, cursor->rule, cursor->path, way);

	for (int hops = 0; path && way->len;) {
		size_t length = strcspn(way->str, "/");
		g_autofree char *name = g_strndup(way->str, length);
		g_autofree char *next = g_canonicalize_filename(name, path);

		g_string_erase(way, 0, (gssize)(length + strspn(way->str + length, "/")));
		g_free(path);
		if (way->len && S_ISLNK(type_of(scan, next)))
			path = hops++ < HOPS_MAX ? enter_link(scan, cursor->rule, next, way) : NULL;
		else
			path = g_steal_pointer(&next);
	}
	return path;
}

/* Whether the pattern's next component after the symlink is a literal name. */
static bool names_more(const struct link_cursor *cursor)
{
	if (strlen(cursor->rest) <= 1)
		return false;

	g_autofree char *component = g_strndup(cursor->rest + 1, strcspn(cursor->rest + 1, "/"));

	return !pattern_has_glob(component);
}

/*
 * Whether a higher-ranked rule shows this symlink, and so its target. A show rule that was itself
 * chosen by a different symlink does not count.
 */
static bool is_shown(const struct policy *policy, const struct link_cursor *cursor)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, cursor->path, S_IFLNK);

	for (guint i = 0; i < hits->len; i++) {
		const struct rule *rule = g_array_index(hits, struct hit, i).rule;

		if (rule->kind == RULE_SHOW && rule->rank > cursor->rule->rank &&
		    (!(rule->conditions & CHOSEN_BY_LINK) ||
		     g_strcmp0(rule->link, cursor->via) == 0))
			return true;
	}
	return false;
}

/* Whether to copy the cursor's rule for the symlink's target. */
static bool should_cross(const struct policy *policy, const struct link_cursor *cursor,
			 const char *target)
{
	if (policy_latest_like(policy, cursor->rule) != cursor->rule)
		return false;
	if (is_protective(cursor->rule) ? strlen(cursor->rest) > 1 : names_more(cursor))
		return true;
	if (path_within(policy->home, target) || path_within(policy->project, target))
		return false;
	if ((cursor->rule->conditions & IF_NO_SAMPLE) && name_is_sample(path_name(cursor->path)))
		return false;
	return (cursor->rule->kind != RULE_SECRET && cursor->rule->kind != RULE_HIDE) ||
	       !is_shown(policy, cursor);
}

/* Adds rule unless a like one exists, which may be a show that a joining run put in its place. */
static void add_if_new(struct link_scan *scan, const struct rule *rule, const char *target)
{
	if (policy_latest_like(scan->policy, rule))
		return;
	/* Browsers keep making symlinks, to paths that are hidden anyway. */
	if (policy_access(scan->policy, target, 0) != ACCESS_HIDDEN)
		scan->changes_view = true;
	policy_add_rule(scan->policy, rule);
}

/* Copies the rule for the target of the symlink at the cursor, and continues the walk there. */
static void cross_link(struct link_scan *scan, struct link_cursor cursor)
{
	g_autofree char *target = cursor.hops < HOPS_MAX ? next_hop(scan, &cursor) : NULL;

	if (!target || !should_cross(scan->policy, &cursor, target))
		return;

	g_autofree char *escaped = pattern_escape(target);
	g_autofree char *pattern = g_strconcat(escaped, cursor.rest, NULL);
	struct rule rule = *cursor.rule;

	if (g_hash_table_contains(scan->crossed, pattern))
		return;

	char *link = g_strdup(cursor.is_chosen ? cursor.via : cursor.path);

	g_hash_table_insert(scan->crossed, g_strdup(pattern), link);
	rule.pattern = pattern;
	rule.link = cursor.via = link;
	cursor.is_chosen =
		(rule.kind == RULE_SHOW || rule.kind == RULE_IMPLIED_SHOW) && !names_more(&cursor);
	if (cursor.is_chosen)
		rule.conditions |= CHOSEN_BY_LINK;
	if (scan->scan_options)
		add_if_new(scan, &rule, target);
	else
		policy_add_rule(scan->policy, &rule);
	cursor.hops++;
	push_cursor(scan, cursor, target);
}

/* Queues the symlinks that match glob in the cursor's directory; with dirs, subdirectories too. */
static void add_matching(struct link_scan *scan, struct link_cursor cursor, const char *glob,
			 bool dirs)
{
	if (scan->directories_left-- <= 0)
		return;

	const struct link_listing *listing = listing_of(scan, cursor.path);

	for (guint i = 0; i < listing->links->len; i++)
		if (pattern_matches_entry(glob, listing->links->pdata[i]))
			push_cursor(scan, cursor, listing->links->pdata[i]);
	for (guint i = 0; dirs && i < listing->dirs->len; i++)
		if (pattern_matches_entry(glob, listing->dirs->pdata[i]))
			push_cursor(scan, cursor, listing->dirs->pdata[i]);
}

/* Queues the entries of the cursor's directory that match the pattern's next component. */
static void descend(struct link_scan *scan, struct link_cursor cursor)
{
	if (strlen(cursor.rest) <= 1) {
		if (cursor.levels-- > 0 && !(cursor.rule->conditions & IF_FILE))
			add_matching(scan, cursor, "*", cursor.levels > 0);
		return;
	}

	size_t length = strcspn(cursor.rest + 1, "/");
	g_autofree char *component = g_strndup(cursor.rest + 1, length);
	g_autofree char *name = pattern_literal(component);

	cursor.rest += 1 + length;
	if (name) {
		g_autofree char *child = path_join(cursor.path, name);

		push_cursor(scan, cursor, child);
	} else if (!is_protective(cursor.rule)) {
		return;
	} else if (strcmp(component, "**") != 0) {
		add_matching(scan, cursor, component, true);
	} else if (cursor.path[1]) {
		push_cursor(scan, cursor, cursor.path);
	} else {
		push_cursor(scan, cursor, scan->policy->project);
		push_cursor(scan, cursor, scan->policy->home);
	}
}

static int levels_for(const struct rule *rule)
{
	if (rule->kind == RULE_AUTORUN)
		return 3;
	if (rule->conditions & WITH_DEEP_LINKS)
		return 2;
	return rule->kind == RULE_SECRET;
}

/* Walks the real files along the rule's pattern, and copies the rule for each symlink found. */
static void follow(struct link_scan *scan, const struct rule *rule)
{
	struct link_cursor start = { .rule = rule,
				     .rest = rule->pattern,
				     .levels = levels_for(rule) };
	struct link_cursor *cursor;

	g_hash_table_remove_all(scan->crossed);
	scan->directories_left = DIRECTORIES_PER_RULE;
	push_cursor(scan, start, "/");
	while ((cursor = g_queue_pop_head(&scan->cursors))) {
		mode_t type = type_of(scan, cursor->path);

		if (S_ISLNK(type))
			cross_link(scan, *cursor);
		else if (S_ISDIR(type))
			descend(scan, *cursor);
		g_free(cursor->path);
		g_free(cursor);
	}
}

/* Copies, roots and shares are resolved already, and forbidden paths must not be touched. */
static bool is_followed(const struct rule *rule)
{
	return !*rule->link && rule->kind != RULE_ROOT && rule->kind != RULE_SHARE &&
	       rule->kind != RULE_FORBID;
}

/* Lists cowfs's own paths: a process that serves or pauses a mount would deadlock inside it. */
static GPtrArray *list_off_limits(const GPtrArray *rules,
				  const struct link_scan_options *scan_options)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	if (scan_options && scan_options->avoid)
		g_ptr_array_add(paths, g_strdup(scan_options->avoid));
	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];
		char *path = rule->kind == RULE_FORBID ? pattern_literal(rule->pattern) : NULL;

		if (path)
			g_ptr_array_add(paths, path);
	}
	return paths;
}

static bool follow_all(struct policy *policy, guint first, bool autorun,
		       const struct link_scan_options *scan_options)
{
	g_autoptr(GPtrArray) rules = policy_rules(policy);
	g_autoptr(GHashTable) types = owning_table(NULL);
	g_autoptr(GHashTable) listings = owning_table(listing_free);
	g_autoptr(GHashTable) crossed = owning_table(g_free);
	g_autoptr(GPtrArray) off_limits = list_off_limits(rules, scan_options);
	struct link_scan scan = { policy,
				  G_QUEUE_INIT,
				  types,
				  listings,
				  crossed,
				  off_limits,
				  .scan_options = scan_options };

	/*
	 * Highest rank first, so that a show rule is copied before the hide that it overrides.
	 * Within a rank the order is kept, since the later rule wins.
	 */
	for (int rank = RANK_COMMAND_LINE; rank >= RANK_BUILT_IN; rank--) {
		for (guint i = first; i < rules->len; i++) {
			const struct rule *rule = rules->pdata[i];

			if ((int)rule->rank == rank && (rule->kind == RULE_AUTORUN) == autorun &&
			    is_followed(rule) && (!scan_options || is_protective(rule)))
				follow(&scan, rule);
		}
	}
	return scan.changes_view;
}

void policy_follow_links(struct policy *policy, guint first, bool autorun)
{
	follow_all(policy, first, autorun, NULL);
}

bool policy_follow_new_links(struct policy *policy, struct link_scan_options scan_options)
{
	return follow_all(policy, 0, false, &scan_options);
}
