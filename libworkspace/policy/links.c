#include "policy/links.h"

#include "base/path.h"
#include "policy/pattern.h"
#include "policy/private.h"

#include <dirent.h>

/* The search is bounded, so that a large directory or a circle of links does not slow a run. */
#define HOPS_MAX 8
#define ENTRIES_PER_DIRECTORY 4096
#define DIRECTORIES_PER_RULE 64

/* A rule's pattern, followed as far as path. */
struct lead {
	const struct rule *rule;
	char *path;
	const char *rest; /* of the pattern, from a slash on */
	const char *via;  /* the link that led here, or NULL */
	bool is_chosen;   /* as CHOSEN_BY_LINK; via stays the link that chose */
	int hops;
	int levels; /* how far to look for links inside what matched */
};

/* The entries of a directory that can lead somewhere. */
struct listing {
	GPtrArray *links, *dirs;
};

struct search {
	struct policy *policy;
	GQueue leads;
	GHashTable *types;    /* path to its S_IFMT bits */
	GHashTable *listings; /* path to struct listing */
	GHashTable *crossed;  /* each pattern to which the present rule has led, to its link */
	GPtrArray *off_limits;
	int directories_left;

	const struct lookout *lookout; /* only in a search for new links */
	bool changes_view;
};

static bool is_off_limits(const struct search *search, const char *path)
{
	for (guint i = 0; i < search->off_limits->len; i++)
		if (path_within(path, search->off_limits->pdata[i]))
			return true;
	return false;
}

static void watch(const struct search *search, const char *dir, const char *name)
{
	if (search->lookout && search->lookout->watch)
		search->lookout->watch(dir, name, search->lookout->context);
}

static mode_t type_of(struct search *search, const char *path)
{
	void *known;

	if (is_off_limits(search, path))
		return 0;
	if (g_hash_table_lookup_extended(search->types, path, NULL, &known))
		return GPOINTER_TO_UINT(known);

	g_autofree char *parent = path_parent(path);

	/* Home is resolved already, and others may be busy in the directories above it. */
	if (!path_within(search->policy->home, path))
		watch(search, parent, path_name(path));

	mode_t type = path_mode(path) & S_IFMT;

	g_hash_table_insert(search->types, g_strdup(path), GUINT_TO_POINTER(type));
	return type;
}

static void listing_free(void *data)
{
	struct listing *listing = data;

	g_ptr_array_unref(listing->links);
	g_ptr_array_unref(listing->dirs);
	g_free(listing);
}

static const struct listing *listing_of(struct search *search, const char *path)
{
	struct listing *listing = g_hash_table_lookup(search->listings, path);

	if (listing)
		return listing;
	listing = g_new(struct listing, 1);
	listing->links = g_ptr_array_new_with_free_func(g_free);
	listing->dirs = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_insert(search->listings, g_strdup(path), listing);
	watch(search, path, "");

	DIR *dir = opendir(path);
	const struct dirent *entry;

	for (int left = ENTRIES_PER_DIRECTORY; dir && left && (entry = readdir(dir)); left--) {
		if (entry->d_type == DT_REG || strcmp(entry->d_name, ".") == 0 ||
		    strcmp(entry->d_name, "..") == 0)
			continue;

		g_autofree char *child = path_join(path, entry->d_name);
		mode_t type =
			entry->d_type ? (mode_t)DTTOIF(entry->d_type) : type_of(search, child);

		if (S_ISLNK(type) || S_ISDIR(type))
			g_ptr_array_add(S_ISLNK(type) ? listing->links : listing->dirs,
					g_steal_pointer(&child));
	}
	if (dir)
		closedir(dir);
	return listing;
}

static void add_lead(struct search *search, struct lead lead, const char *path)
{
	lead.path = g_strdup(path);
	g_queue_push_tail(&search->leads, g_memdup2(&lead, sizeof(lead)));
}

/* Rules that open something up follow only the links that they name outright. */
static bool is_protective(const struct rule *rule)
{
	return rule->kind == RULE_SECRET || rule->kind == RULE_HIDE ||
	       rule->kind == RULE_READ_ONLY || rule->kind == RULE_AUTORUN;
}

/* A project's links may come from a stranger, and those in a share from a sandbox. */
static bool may_be_planted(const struct policy *policy, const char *link)
{
	return policy_is_shared(policy, link) ||
	       (path_within(link, policy->project) && !path_within(policy->home, policy->project));
}

/*
 * Puts a link's text before the rest of a way. Returns the directory from which that leads on, or
 * NULL if the rule does not go there.
 */
static char *enter_link(const struct search *search, const struct rule *rule, const char *link,
			GString *way)
{
	if (!is_protective(rule) && may_be_planted(search->policy, link))
		return NULL;

	g_autofree char *text = g_file_read_link(link, NULL);

	if (!text)
		return NULL;
	g_string_prepend_c(way, '/');
	g_string_prepend(way, text);
	return text[0] == '/' ? g_strdup("/") : path_parent(link);
}

/*
 * Where a link points, which may be another link. It goes a name at a time, so that the links on
 * the way are watched as well.
 */
static char *next_hop(struct search *search, const struct lead *lead)
{
	g_autoptr(GString) way = g_string_new(NULL);
	char *path = enter_link(search, lead->rule, lead->path, way);

	for (int hops = 0; path && way->len;) {
		size_t length = strcspn(way->str, "/");
		g_autofree char *name = g_strndup(way->str, length);
		g_autofree char *next = g_canonicalize_filename(name, path);

		g_string_erase(way, 0, (gssize)(length + strspn(way->str + length, "/")));
		g_free(path);
		if (way->len && S_ISLNK(type_of(search, next)))
			path = hops++ < HOPS_MAX ? enter_link(search, lead->rule, next, way) : NULL;
		else
			path = g_steal_pointer(&next);
	}
	return path;
}

/* Whether the pattern goes on with a name of its own after the link. */
static bool names_more(const struct lead *lead)
{
	if (strlen(lead->rest) <= 1)
		return false;

	g_autofree char *component = g_strndup(lead->rest + 1, strcspn(lead->rest + 1, "/"));

	return !pattern_has_glob(component);
}

/* Showing a link is meant to show what it points to, unless some other link brought the show. */
static bool is_shown(const struct policy *policy, const struct lead *lead)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, lead->path, S_IFLNK);

	for (guint i = 0; i < hits->len; i++) {
		const struct rule *rule = g_array_index(hits, struct hit, i).rule;

		if (rule->kind == RULE_SHOW && rule->rank > lead->rule->rank &&
		    (!(rule->conditions & CHOSEN_BY_LINK) || g_strcmp0(rule->link, lead->via) == 0))
			return true;
	}
	return false;
}

static bool should_cross(const struct policy *policy, const struct lead *lead, const char *target)
{
	if (policy_latest_like(policy, lead->rule) != lead->rule)
		return false;
	if (is_protective(lead->rule) ? strlen(lead->rest) > 1 : names_more(lead))
		return true;
	if (path_within(policy->home, target) || path_within(policy->project, target))
		return false;
	if ((lead->rule->conditions & IF_NO_SAMPLE) && name_is_sample(path_name(lead->path)))
		return false;
	return (lead->rule->kind != RULE_SECRET && lead->rule->kind != RULE_HIDE) ||
	       !is_shown(policy, lead);
}

/* A rule that is there already stands, since a run that joined may have put it in another's place.
 */
static void add_if_new(struct search *search, const struct rule *rule, const char *target)
{
	if (policy_latest_like(search->policy, rule))
		return;
	/* Browsers keep making links, to places that the view does not have. */
	if (policy_access(search->policy, target, 0) != ACCESS_HIDDEN)
		search->changes_view = true;
	policy_add_rule(search->policy, rule);
}

static void cross_link(struct search *search, struct lead lead)
{
	g_autofree char *target = lead.hops < HOPS_MAX ? next_hop(search, &lead) : NULL;

	if (!target || !should_cross(search->policy, &lead, target))
		return;

	g_autofree char *escaped = pattern_escape(target);
	g_autofree char *pattern = g_strconcat(escaped, lead.rest, NULL);
	struct rule rule = *lead.rule;

	if (g_hash_table_contains(search->crossed, pattern))
		return;

	char *link = g_strdup(lead.is_chosen ? lead.via : lead.path);

	g_hash_table_insert(search->crossed, g_strdup(pattern), link);
	rule.pattern = pattern;
	rule.link = lead.via = link;
	lead.is_chosen = (rule.kind == RULE_SHOW || rule.kind == RULE_REACH) && !names_more(&lead);
	if (lead.is_chosen)
		rule.conditions |= CHOSEN_BY_LINK;
	if (search->lookout)
		add_if_new(search, &rule, target);
	else
		policy_add_rule(search->policy, &rule);
	lead.hops++;
	add_lead(search, lead, target);
}

static void add_matching(struct search *search, struct lead lead, const char *glob, bool dirs)
{
	if (search->directories_left-- <= 0)
		return;

	const struct listing *listing = listing_of(search, lead.path);

	for (guint i = 0; i < listing->links->len; i++)
		if (pattern_matches_entry(glob, listing->links->pdata[i]))
			add_lead(search, lead, listing->links->pdata[i]);
	for (guint i = 0; dirs && i < listing->dirs->len; i++)
		if (pattern_matches_entry(glob, listing->dirs->pdata[i]))
			add_lead(search, lead, listing->dirs->pdata[i]);
}

static void descend(struct search *search, struct lead lead)
{
	if (strlen(lead.rest) <= 1) {
		if (lead.levels-- > 0 && !(lead.rule->conditions & IF_FILE))
			add_matching(search, lead, "*", lead.levels > 0);
		return;
	}

	size_t length = strcspn(lead.rest + 1, "/");
	g_autofree char *component = g_strndup(lead.rest + 1, length);
	g_autofree char *name = pattern_literal(component);

	lead.rest += 1 + length;
	if (name) {
		g_autofree char *child = path_join(lead.path, name);

		add_lead(search, lead, child);
	} else if (!is_protective(lead.rule)) {
		return;
	} else if (strcmp(component, "**") != 0) {
		add_matching(search, lead, component, true);
	} else if (lead.path[1]) {
		add_lead(search, lead, lead.path);
	} else {
		add_lead(search, lead, search->policy->project);
		add_lead(search, lead, search->policy->home);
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

static void follow(struct search *search, const struct rule *rule)
{
	struct lead start = { .rule = rule, .rest = rule->pattern, .levels = levels_for(rule) };
	struct lead *lead;

	g_hash_table_remove_all(search->crossed);
	search->directories_left = DIRECTORIES_PER_RULE;
	add_lead(search, start, "/");
	while ((lead = g_queue_pop_head(&search->leads))) {
		mode_t type = type_of(search, lead->path);

		if (S_ISLNK(type))
			cross_link(search, *lead);
		else if (S_ISDIR(type))
			descend(search, *lead);
		g_free(lead->path);
		g_free(lead);
	}
}

/* Roots and shares were resolved when they were given, and forbidden paths are not looked at. */
static bool is_followed(const struct rule *rule)
{
	return !*rule->link && rule->kind != RULE_ROOT && rule->kind != RULE_SHARE &&
	       rule->kind != RULE_FORBID;
}

/* Whoever serves or pauses a mount would wait for ever on a look into it. */
static GPtrArray *list_off_limits(const GPtrArray *rules, const struct lookout *lookout)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	if (lookout && lookout->avoid)
		g_ptr_array_add(paths, g_strdup(lookout->avoid));
	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];
		char *path = rule->kind == RULE_FORBID ? pattern_literal(rule->pattern) : NULL;

		if (path)
			g_ptr_array_add(paths, path);
	}
	return paths;
}

static bool follow_all(struct policy *policy, guint first, bool autorun,
		       const struct lookout *lookout)
{
	g_autoptr(GPtrArray) rules = policy_rules(policy);
	g_autoptr(GHashTable) types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) listings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, listing_free);
	g_autoptr(GHashTable) crossed =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GPtrArray) off_limits = list_off_limits(rules, lookout);
	struct search search = { policy,     G_QUEUE_INIT,      types, listings, crossed,
				 off_limits, .lookout = lookout };

	/*
	 * The strongest source first, so that a show is in place before the hide that it lifts.
	 * Within a source the order stays, since the later rule wins.
	 */
	for (int rank = RANK_COMMAND_LINE; rank >= RANK_BUILT_IN; rank--) {
		for (guint i = first; i < rules->len; i++) {
			const struct rule *rule = rules->pdata[i];

			if ((int)rule->rank == rank && (rule->kind == RULE_AUTORUN) == autorun &&
			    is_followed(rule) && (!lookout || is_protective(rule)))
				follow(&search, rule);
		}
	}
	return search.changes_view;
}

void policy_follow_links(struct policy *policy, guint first, bool autorun)
{
	follow_all(policy, first, autorun, NULL);
}

bool policy_follow_new_links(struct policy *policy, struct lookout lookout)
{
	return follow_all(policy, 0, false, &lookout);
}
