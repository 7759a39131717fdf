#include "policy/private.h"

#include "base/path.h"
#include "base/real.h"
#include "policy/pattern.h"

static const struct hit *hit_at(const GArray *hits, guint i)
{
	return &g_array_index(hits, struct hit, i);
}

/* The later source wins; within one, the deeper match; then the later rule. */
static bool is_stronger(const struct hit *a, const struct hit *b)
{
	if (a->rule->rank != b->rule->rank)
		return a->rule->rank > b->rule->rank;
	if (a->depth != b->depth)
		return a->depth > b->depth;
	return a->rule->order > b->rule->order;
}

static const struct hit *deepest(const GArray *hits, enum rule_kind kind)
{
	const struct hit *found = NULL;

	for (guint i = 0; i < hits->len; i++)
		if (hit_at(hits, i)->rule->kind == kind &&
		    (!found || hit_at(hits, i)->depth > found->depth))
			found = hit_at(hits, i);
	return found;
}

/* The strongest hit of two kinds. A root starts afresh: what matched above it does not count. */
static const struct rule *strongest_in_root(const GArray *hits, enum rule_kind a, enum rule_kind b)
{
	const struct hit *root = deepest(hits, RULE_ROOT), *found = NULL;

	for (guint i = 0; i < hits->len; i++) {
		const struct hit *hit = hit_at(hits, i);

		if ((hit->rule->kind == a || hit->rule->kind == b) &&
		    (!root || hit->depth >= root->depth) && (!found || is_stronger(hit, found)))
			found = hit;
	}
	return found ? found->rule : NULL;
}

static bool is_hidden_down_to(const GArray *hits, size_t depth)
{
	for (guint i = 0; i < hits->len; i++)
		if (hit_at(hits, i)->rule->kind == RULE_HIDE && hit_at(hits, i)->depth <= depth)
			return true;
	return false;
}

/* As in gitignore, a rule that matches at any depth does not reach into a hidden directory. */
static bool reaches_into(const struct hit *hit, const struct hit *hide, const char *path)
{
	if (hit->depth <= hide->depth)
		return true;

	g_autofree char *hidden = g_strndup(path, hide->depth);

	return pattern_leads_through(hit->rule->pattern, hidden);
}

static bool rule_is_empty_home(const struct rule *rule)
{
	return rule->kind == RULE_HIDE && rule->rank == RANK_BUILT_IN;
}

/* An earlier sandbox may have made a link, so what is hidden for another reason stays hidden. */
static bool was_given_for(const struct rule *rule, const struct hit *hide, const char *path)
{
	if (!*rule->link || strcmp(rule->link, hide->rule->link) == 0 ||
	    rule_is_empty_home(hide->rule))
		return true;

	g_autofree char *hidden = g_strndup(path, hide->depth);

	if (path_within(rule->link, hidden))
		return true;
	/* Agents give their logins the same names. */
	if (rule->rank == RANK_PROFILE && *hide->rule->profile)
		return false;
	return !(rule->conditions & CHOSEN_BY_LINK);
}

static bool lifts(const GArray *hits, const struct hit *hit, const struct hit *hide,
		  const char *path)
{
	bool secret = hide->rule->kind == RULE_SECRET;

	switch (hit->rule->kind) {
	case RULE_SHARE:
		return true;
	case RULE_SHOW:
		/* Bringing back a hidden directory must not show more than was there before. */
		if (secret && hide->depth > hit->depth && is_hidden_down_to(hits, hit->depth))
			return false;
		return is_stronger(hit, hide) && reaches_into(hit, hide, path) &&
		       was_given_for(hit->rule, hide, path);
	case RULE_REACH:
		return !secret && hit->depth >= hide->depth && is_stronger(hit, hide) &&
		       (hit->depth > hide->depth || hit->rule->rank > hide->rule->rank) &&
		       was_given_for(hit->rule, hide, path);
	case RULE_ROOT:
		return !secret && hit->depth > hide->depth;
	default:
		return false;
	}
}

static const struct rule *lifter_of(const GArray *hits, const struct hit *hide, const char *path)
{
	for (guint i = hits->len; i-- > 0;)
		if (lifts(hits, hit_at(hits, i), hide, path))
			return hit_at(hits, i)->rule;
	return NULL;
}

static bool meets_conditions(const struct policy *policy, const struct rule *rule, const char *path)
{
	if ((rule->conditions & IF_NO_SAMPLE) && name_is_sample(path_name(path)))
		return false;
	if ((rule->conditions & IF_HOLDS_KEY) &&
	    !credentials_in(policy->credentials, path, CREDENTIAL_KEY))
		return false;
	return !(rule->conditions & IF_HOLDS_LOGIN) ||
	       credentials_in(policy->credentials, path, CREDENTIAL_LOGIN);
}

static bool is_tracked(const struct policy *policy, const struct hit *hit, const char *path)
{
	g_autofree char *place = g_strndup(path, hit->depth);

	return tracked_has(policy->tracked, place, path);
}

static void judge_hiding(const struct policy *policy, const GArray *hits, const char *path,
			 struct verdict *verdict)
{
	const struct hit *strongest = NULL;

	for (guint i = 0; i < hits->len; i++) {
		const struct hit *hit = hit_at(hits, i);
		const struct rule *rule = hit->rule;

		if (rule->kind != RULE_HIDE && rule->kind != RULE_SECRET)
			continue;

		const struct rule *lifter = lifter_of(hits, hit, path);

		if (lifter)
			verdict->shown_by = lifter;
		else if ((strongest && !is_stronger(hit, strongest)) ||
			 !meets_conditions(policy, rule, path))
			continue;
		else if (rule->kind == RULE_SECRET && is_tracked(policy, hit, path))
			verdict->spared = rule;
		else
			strongest = hit;
	}
	verdict->hidden_by = strongest ? strongest->rule : NULL;
}

/* Adds, as deeper than all others, the rules that need dir to be there. Returns how many. */
static guint add_ways_through(const struct policy *policy, const char *dir, GArray *hits)
{
	size_t length = strlen(dir);
	guint before = hits->len;
	const struct hit *root = deepest(hits, RULE_ROOT);
	const struct rule *own_root = root && root->depth == length ? root->rule : NULL;
	POLICY_READING(policy);

	for (guint i = 0; i < policy->places->len; i++) {
		struct hit hit = { policy->places->pdata[i], length + 1 };

		if (hit.rule->kind != RULE_FORBID && hit.rule->kind != RULE_READ_ONLY &&
		    (hit.rule == own_root || pattern_may_lead_through(hit.rule->pattern, dir)))
			g_array_append_val(hits, hit);
	}
	return hits->len - before;
}

static const struct rule *deepest_rule(const GArray *hits, enum rule_kind kind)
{
	const struct hit *hit = deepest(hits, kind);

	return hit ? hit->rule : NULL;
}

struct verdict policy_judge(const struct policy *policy, const char *path, mode_t mode)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);
	struct verdict verdict = {
		.root = deepest_rule(hits, RULE_ROOT),
		.hidden_by = deepest_rule(hits, RULE_FORBID),
		.shared_by = deepest_rule(hits, RULE_SHARE),
		.read_only_by = strongest_in_root(hits, RULE_READ_ONLY, RULE_READ_ONLY),
		.handled_by = strongest_in_root(hits, RULE_SCRATCH, RULE_KEEP),
	};

	if (verdict.hidden_by || !verdict.root)
		return verdict;
	judge_hiding(policy, hits, path, &verdict);
	if (verdict.hidden_by && (!mode || S_ISDIR(mode) || S_ISLNK(mode)) &&
	    add_ways_through(policy, path, hits))
		judge_hiding(policy, hits, path, &verdict);
	return verdict;
}

const struct rule *policy_hide_rule(const struct policy *policy, const char *path, mode_t mode)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);

	return deepest_rule(hits, RULE_HIDE);
}

static bool leads_to(const struct policy *policy, const char *dir, unsigned kinds)
{
	POLICY_READING(policy);

	for (guint i = 0; i < policy->places->len; i++) {
		const struct rule *rule = policy->places->pdata[i];

		if ((kinds & RULE_BIT(rule->kind)) && pattern_leads_through(rule->pattern, dir))
			return true;
	}
	return false;
}

enum access policy_access(const struct policy *policy, const char *path, mode_t mode)
{
	struct verdict verdict = policy_judge(policy, path, mode);

	if (verdict.hidden_by)
		return ACCESS_HIDDEN;
	if (!verdict.root)
		return leads_to(policy, path, RULE_BIT(RULE_ROOT)) ? ACCESS_PASSAGE : ACCESS_HIDDEN;
	return verdict.read_only_by ? ACCESS_READ : ACCESS_WRITE;
}

bool policy_is_read_only(const struct policy *policy, const char *path, mode_t mode)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);

	return !deepest(hits, RULE_ROOT) || deepest(hits, RULE_FORBID) ||
	       strongest_in_root(hits, RULE_READ_ONLY, RULE_READ_ONLY);
}

bool policy_holds_in_place(const struct policy *policy, const char *dir)
{
	unsigned kinds = RULE_BIT(RULE_ROOT) | RULE_BIT(RULE_READ_ONLY) | RULE_BIT(RULE_SHARE) |
			 RULE_BIT(RULE_FORBID);
	g_autoptr(GArray) hits = policy_find(policy, policy->view, dir, S_IFDIR);
	size_t length = strlen(dir);

	for (guint i = 0; i < hits->len; i++)
		if ((kinds & RULE_BIT(hit_at(hits, i)->rule->kind)) &&
		    hit_at(hits, i)->depth == length)
			return true;
	return leads_to(policy, dir, kinds);
}

bool policy_is_shared(const struct policy *policy, const char *path)
{
	POLICY_READING(policy);

	return matcher_kinds(policy->view, path, 0) & RULE_BIT(RULE_SHARE);
}

bool policy_is_forbidden(const struct policy *policy, const char *path)
{
	POLICY_READING(policy);

	return matcher_kinds(policy->view, path, 0) & RULE_BIT(RULE_FORBID);
}

bool policy_is_secret(const struct policy *policy, const char *path)
{
	struct verdict verdict = policy_judge(policy, path, S_IFREG);
	const struct rule *hide = verdict.hidden_by, *handling = verdict.handled_by;
	struct file_info info;

	/* Or every file that a package manager caches in an empty home would be up for review. */
	if (hide && rule_is_empty_home(hide) && handling && handling->kind == RULE_SCRATCH)
		return real_stat(path, &info) != -ENOENT;
	return hide != NULL;
}

static bool is_handled_as(const struct policy *policy, const char *path, mode_t mode,
			  enum rule_kind kind)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);
	const struct rule *rule = strongest_in_root(hits, RULE_SCRATCH, RULE_KEEP);

	return rule && rule->kind == kind;
}

bool policy_is_scratch(const struct policy *policy, const char *path, mode_t mode)
{
	return is_handled_as(policy, path, mode, RULE_SCRATCH);
}

bool policy_is_kept(const struct policy *policy, const char *path)
{
	return is_handled_as(policy, path, S_IFREG, RULE_KEEP) && !path_git_component(path) &&
	       policy_access(policy, path, S_IFREG) == ACCESS_WRITE &&
	       !policy_autorun(policy, path, S_IFREG);
}
