/* Evaluates a policy: decides which of the rules that match a path wins. */

#include "policy/private.h"

#include "base/path.h"
#include "base/real.h"
#include "policy/masks.h"
#include "policy/pattern.h"
#include "policy/system.h"
#include "policy/tables.h"

static const struct hit *hit_at(const GArray *hits, guint i)
{
	return &g_array_index(hits, struct hit, i);
}

/* Precedence: the higher rank wins, then the deeper match, then the later rule. */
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

/* The innermost root, if that is a system directory. It wins over a dir at the same path. */
static const struct rule *system_root(const struct policy *policy, const GArray *hits)
{
	const struct hit *found = NULL;

	for (guint i = 0; policy_has_system(policy) && i < hits->len; i++) {
		const struct hit *hit = hit_at(hits, i);
		bool is_system = hit->rule->conditions & IS_SYSTEM;

		if (hit->rule->kind == RULE_ROOT && !(hit->rule->conditions & ONLY_TO_READ) &&
		    (!found || hit->depth + is_system > found->depth))
			found = hit;
	}
	return found && (found->rule->conditions & IS_SYSTEM) ? found->rule : NULL;
}

/* Returns the winning rule of kind a or b. Matches above the innermost root do not count. */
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

/* Whether a RULE_HIDE matches within the first depth bytes of the path. */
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

/*
 * Whether rule may override hide, if rule is a copy made for a symlink. An earlier sandbox may have
 * planted the symlink, and must not use it to expose an unrelated hidden file.
 */
static bool link_may_override(const struct rule *rule, const struct hit *hide, const char *path)
{
	if (!*rule->link || strcmp(rule->link, hide->rule->link) == 0 ||
	    rule_is_empty_home(hide->rule))
		return true;

	g_autofree char *hidden = g_strndup(path, hide->depth);

	if (path_within(rule->link, hidden))
		return true;
	/* Agents use the same file names, so a link could lead to another agent's login. */
	if (rule->rank == RANK_PROFILE && *hide->rule->profile)
		return false;
	return !(rule->conditions & CHOSEN_BY_LINK);
}

/* Whether the rule of hit overrides the hide or secret rule of hide. */
static bool overrides(const GArray *hits, const struct hit *hit, const struct hit *hide,
		      const char *path)
{
	bool secret = hide->rule->kind == RULE_SECRET;

	switch (hit->rule->kind) {
	case RULE_SHARE:
		return true;
	case RULE_SHOW:
		/* Showing a hidden directory does not show the secrets inside it. */
		if (secret && hide->depth > hit->depth && is_hidden_down_to(hits, hit->depth))
			return false;
		return is_stronger(hit, hide) && reaches_into(hit, hide, path) &&
		       link_may_override(hit->rule, hide, path);
	case RULE_IMPLIED_SHOW:
		return !secret && hit->depth >= hide->depth && is_stronger(hit, hide) &&
		       (hit->depth > hide->depth || hit->rule->rank > hide->rule->rank) &&
		       link_may_override(hit->rule, hide, path);
	case RULE_MASK:
		/* It only opens the directories on the way to its file. */
		return hit->depth > strlen(path) && !*hit->rule->link && is_stronger(hit, hide) &&
		       reaches_into(hit, hide, path);
	case RULE_ROOT:
		return !secret && hit->depth > hide->depth;
	default:
		return false;
	}
}

static const struct rule *find_override(const GArray *hits, const struct hit *hide,
					const char *path)
{
	for (guint i = hits->len; i-- > 0;)
		if (overrides(hits, hit_at(hits, i), hide, path))
			return hit_at(hits, i)->rule;
	return NULL;
}

static bool matches(const char *expression, const char *path)
{
	return g_regex_match_simple(expression, path, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* Whether the rule leaves out path as a file that came with a package. */
static bool is_fixture(const struct policy *policy, const struct rule *rule, const char *path)
{
	/* The target of the user's own link is the user's, wherever it is. */
	if (!(rule->conditions & (IF_NO_FIXTURE | IF_NO_CHECKSUM)) || *rule->link)
		return false;

	/* The project or home may itself lie in a package, so the names above them do not count. */
	const char *below = path_below(path, policy->project) ?: path_below(path, policy->home);
	const char *rest = below ? below - 1 : path;

	return matches(checksummed_packages, rest) ||
	       ((rule->conditions & IF_NO_FIXTURE) && matches(installed_packages, rest) &&
		!matches(copied_env_files, rest));
}

static bool meets_conditions(const struct policy *policy, const struct rule *rule, const char *path)
{
	if (is_fixture(policy, rule, path))
		return false;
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

/* As outside the roots, built-in secrets show in a system directory that no ro or dir names. */
static bool has_built_in_secrets(const struct policy *policy, const GArray *hits)
{
	if (!system_root(policy, hits))
		return true;
	for (guint i = 0; i < hits->len; i++) {
		const struct rule *rule = hit_at(hits, i)->rule;

		if (rule->kind == RULE_READ_ONLY ||
		    (rule->kind == RULE_ROOT && !(rule->conditions & IS_SYSTEM)))
			return true;
	}
	return false;
}

/* Sets hidden_by to the strongest hide that no rule overrides; also shown_by and spared. */
static void evaluate_hiding(const struct policy *policy, const GArray *hits, const char *path,
			    struct policy_verdict *verdict)
{
	const struct hit *strongest = NULL;
	bool has_secrets = has_built_in_secrets(policy, hits);

	for (guint i = 0; i < hits->len; i++) {
		const struct hit *hit = hit_at(hits, i);
		const struct rule *rule = hit->rule;

		if (rule->kind != RULE_HIDE &&
		    !(rule->kind == RULE_SECRET && (has_secrets || rule->rank != RANK_BUILT_IN)))
			continue;

		const struct rule *override = find_override(hits, hit, path);

		if (override)
			verdict->shown_by = override;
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

/*
 * Appends a hit for each rule that may expose something below dir, so that dir can be traversed.
 * These hits count as deeper than all others. Returns how many were added.
 */
static guint add_rules_below(const struct policy *policy, const char *dir, GArray *hits)
{
	size_t length = strlen(dir);
	guint before = hits->len;
	const struct hit *root = deepest(hits, RULE_ROOT);
	const struct rule *own_root = root && root->depth == length ? root->rule : NULL;
	POLICY_READING(policy);

	for (guint i = 0; i < policy->ancestor_rules->len; i++) {
		struct hit hit = { policy->ancestor_rules->pdata[i], length + 1 };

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

/* Stands in a verdict for what the view leaves out of a system root. No option shows it. */
static const struct rule left_out = {
	RULE_FORBID,        .pattern = "/",
	.source = BUILT_IN, .why = "unreadable, or no part of the system's packages",
	.profile = "",      .link = ""
};

/* Whether a rule of one of the kinds names a path below dir. */
static bool leads_to(const struct policy *policy, const char *dir, unsigned kinds)
{
	POLICY_READING(policy);

	for (guint i = 0; i < policy->ancestor_rules->len; i++) {
		const struct rule *rule = policy->ancestor_rules->pdata[i];

		if ((kinds & RULE_BIT(rule->kind)) && pattern_leads_through(rule->pattern, dir))
			return true;
	}
	return false;
}

/* Whether path is a real file that the user cannot read, or data in /var that no rule names. */
static bool is_left_out(const struct policy *policy, const GArray *hits, const char *path)
{
	const unsigned naming =
		RULE_BIT(RULE_ROOT) | RULE_BIT(RULE_IMPLIED_SHOW) | RULE_BIT(RULE_SHARE);
	const struct rule *root = system_root(policy, hits);

	if (!root || deepest(hits, RULE_SHARE))
		return false;
	if (!system_is_unreadable(path) &&
	    (strcmp(root->pattern, "/var") != 0 || deepest(hits, RULE_IMPLIED_SHOW) ||
	     !system_is_private_data(path)))
		return false;
	return !leads_to(policy, path, naming);
}

bool policy_has_system(const struct policy *policy)
{
	return g_atomic_int_get(&policy->has_system);
}

/* A system root has no character that a pattern must escape. */
const char *policy_system_root(const struct policy *policy, const char *path)
{
	if (!policy_has_system(policy))
		return NULL;

	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, 0);
	const struct rule *root = system_root(policy, hits);

	return root ? root->pattern : NULL;
}

bool policy_leaves_out(const struct policy *policy, const char *path)
{
	return policy_has_system(policy) && policy_evaluate(policy, path, 0).hidden_by == &left_out;
}

struct policy_verdict policy_evaluate(const struct policy *policy, const char *path, mode_t mode)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);
	struct policy_verdict verdict = {
		.root = deepest_rule(hits, RULE_ROOT),
		.hidden_by = deepest_rule(hits, RULE_FORBID),
		.shared_by = deepest_rule(hits, RULE_SHARE),
		.read_only_by = strongest_in_root(hits, RULE_READ_ONLY, RULE_READ_ONLY),
		.handled_by = strongest_in_root(hits, RULE_SCRATCH, RULE_KEEP),
	};

	if (verdict.hidden_by || !verdict.root)
		return verdict;
	evaluate_hiding(policy, hits, path, &verdict);
	if (verdict.hidden_by && (!mode || S_ISDIR(mode) || S_ISLNK(mode)) &&
	    add_rules_below(policy, path, hits))
		evaluate_hiding(policy, hits, path, &verdict);
	else if (!verdict.hidden_by && is_left_out(policy, hits, path))
		verdict.hidden_by = &left_out;
	return verdict;
}

const struct rule *policy_hide_rule(const struct policy *policy, const char *path, mode_t mode)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);

	return deepest_rule(hits, RULE_HIDE);
}

enum access policy_access(const struct policy *policy, const char *path, mode_t mode)
{
	struct policy_verdict verdict = policy_evaluate(policy, path, mode);

	if (verdict.hidden_by)
		return ACCESS_HIDDEN;
	if (!verdict.root)
		return leads_to(policy, path, RULE_BIT(RULE_ROOT)) ? ACCESS_TRAVERSE
								   : ACCESS_HIDDEN;
	return verdict.read_only_by ? ACCESS_READ : ACCESS_WRITE;
}

/* Whether mask names path itself, and is as strong as each rule that hides it. */
static bool mask_holds(const struct policy *policy, const GArray *hits, const struct hit *mask,
		       const char *path)
{
	if (mask->rule->kind != RULE_MASK || mask->depth != strlen(path))
		return false;
	/* A planted symlink must not show the settings of an unrelated file. */
	if (*mask->rule->link && !path_within(path, policy->project) &&
	    strcmp(path_name(path), path_name(mask->rule->link)) != 0)
		return false;
	for (guint i = 0; i < hits->len; i++) {
		const struct hit *hide = hit_at(hits, i);

		if ((hide->rule->kind == RULE_HIDE || hide->rule->kind == RULE_SECRET) &&
		    !find_override(hits, hide, path) &&
		    (hide->rule->rank > mask->rule->rank || !reaches_into(mask, hide, path)))
			return false;
	}
	return true;
}

bool policy_masks(const struct policy *policy, const char *path, mode_t mode)
{
	if (!g_atomic_int_get(&policy->has_masks) || (!S_ISREG(mode) && !S_ISLNK(mode)))
		return false;

	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);

	for (guint i = 0; !deepest(hits, RULE_FORBID) && i < hits->len; i++)
		if (mask_holds(policy, hits, hit_at(hits, i), path))
			return policy_evaluate(policy, path, mode).hidden_by;
	return false;
}

bool policy_hides_by_data(const struct policy *policy, const char *path, mode_t mode)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);

	for (guint i = 0; i < hits->len; i++)
		if (hit_at(hits, i)->rule->conditions & (IF_HOLDS_KEY | IF_HOLDS_LOGIN))
			return true;
	return false;
}

bool policy_conceals(const struct policy *policy, const char *path, mode_t mode)
{
	return policy->run && (policy_access(policy->run, path, mode) == ACCESS_HIDDEN ||
			       policy_access(policy, path, mode) == ACCESS_HIDDEN);
}

/* An earlier one may since have been applied, and be the hidden file now. */
bool policy_spares_new(const struct policy *policy, const char *path, int64_t generation)
{
	return generation >= policy->run_start && !policy_is_read_only(policy->run, path, 0);
}

bool policy_is_read_only(const struct policy *policy, const char *path, mode_t mode)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, mode);

	return !deepest(hits, RULE_ROOT) || deepest(hits, RULE_FORBID) ||
	       strongest_in_root(hits, RULE_READ_ONLY, RULE_READ_ONLY);
}

/* Whether a rule of one of the kinds matches path itself, not a directory above it. */
static bool is_named_by(const struct policy *policy, const char *path, unsigned kinds)
{
	g_autoptr(GArray) hits = policy_find(policy, policy->view, path, S_IFDIR);
	size_t length = strlen(path);

	for (guint i = 0; i < hits->len; i++)
		if ((kinds & RULE_BIT(hit_at(hits, i)->rule->kind)) &&
		    hit_at(hits, i)->depth == length)
			return true;
	return false;
}

bool policy_is_mount_point(const struct policy *policy, const char *path)
{
	g_autofree char *parent = path_parent(path);
	unsigned kinds = RULE_BIT(RULE_SHARE);

	/* Every run has home and the project, so none mounts a root that lies in those. */
	if (!path_within(parent, policy->home) && !path_within(parent, policy->project))
		kinds |= RULE_BIT(RULE_ROOT);
	return is_named_by(policy, path, kinds);
}

bool policy_denies_rename(const struct policy *policy, const char *dir)
{
	unsigned kinds = RULE_BIT(RULE_ROOT) | RULE_BIT(RULE_READ_ONLY) | RULE_BIT(RULE_SHARE) |
			 RULE_BIT(RULE_FORBID);

	return is_named_by(policy, dir, kinds) || leads_to(policy, dir, kinds);
}

bool policy_names_below(const struct policy *policy, const char *dir)
{
	POLICY_READING(policy);

	return matcher_find_below(policy->view, dir) != NULL;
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
	struct policy_verdict verdict = policy_evaluate(policy, path, S_IFREG);
	const struct rule *hide = verdict.hidden_by, *handling = verdict.handled_by;
	struct file_info info;

	/* A run must not learn from the answer that a hidden real file exists. */
	if (hide && policy->run && (hide->conditions & (IF_HOLDS_KEY | IF_HOLDS_LOGIN)))
		return false;

	/* With empty-home, a new cache file is no secret. Otherwise all would need review. */
	if (hide && rule_is_empty_home(hide) && handling && handling->kind == RULE_SCRATCH)
		return !policy->run && real_stat(path, &info) != -ENOENT;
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
	       !policy_system_root(policy, path) &&
	       policy_access(policy, path, S_IFREG) == ACCESS_WRITE &&
	       !policy_autorun(policy, path, S_IFREG);
}
