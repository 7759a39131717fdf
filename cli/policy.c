#include "open.h"
#include "output.h"
#include "policy_list.h"
#include "run_options.h"
#include "style.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/pattern.h"
#include "sandbox/mounts.h"

static void explain_hidden(const struct ws_workspace *ws, const struct policy *policy,
			   const char *path, const struct rule *rule)
{
	g_autofree char *option = policy_option_to_show(policy, path);

	print_rule(ws, rule);
	if (option)
		say("  To reveal it: %s", option);
}

static void explain_outside(const struct policy *policy, const char *label, const char *path)
{
	g_autofree char *word = text_quote_word(path);
	const struct rule *hide = policy_hide_rule(policy, path, path_mode(path));

	if (hide) {
		say("%s: hidden", label);
		say("  hide %s  (%s)", hide->pattern, hide->source);
	} else if (mounts_is_system(path)) {
		say("%s: read-only", label);
		say("  It is in a system directory.");
	} else if (mounts_is_private(path)) {
		say("%s: private", label);
		say("  The sandbox has its own.");
	} else {
		say("%s: absent", label);
		say("  It is outside every root. To bring it in: --ro %s", word);
	}
}

static const char *fate_of_writes(const struct policy *policy, const char *path, mode_t mode,
				  const struct verdict *verdict)
{
	if (verdict->read_only_by)
		return "read-only";
	if (policy_is_kept(policy, path))
		return "writable; writes are copied to the real files";
	return policy_is_scratch(policy, path, mode)
		       ? "writable; writes are captured, but not reviewed"
		       : "writable; writes are captured";
}

static void explain_visible(const struct ws_workspace *ws, const struct policy *policy,
			    const char *path, mode_t mode, const struct verdict *verdict)
{
	const struct rule *rules[] = { verdict->root, verdict->shown_by, verdict->read_only_by,
				       verdict->handled_by,
				       policy_autorun_rule(policy, path, mode) };

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		if (rules[i])
			print_rule(ws, rules[i]);
	if (verdict->spared)
		say("  Git tracks it, so it is not hidden with other %s.", verdict->spared->why);
}

/* Where a path leads. A link that is itself hidden leads nowhere, whatever holds for its target. */
static char *place_of(const struct policy *policy, const char *typed)
{
	g_autofree char *target = path_resolve(typed);
	g_autofree char *typed_dir = g_path_get_dirname(typed);
	g_autofree char *dir = path_resolve(typed_dir);
	g_autofree char *link = path_join(dir, path_name(typed));

	if (S_ISLNK(path_mode(link)) && policy_judge(policy, link, S_IFLNK).hidden_by)
		return g_steal_pointer(&link);
	return g_steal_pointer(&target);
}

static void explain(const struct ws_workspace *ws, const struct policy *policy, const char *operand)
{
	g_autofree char *expanded = expand_home(operand, ws->places.home);
	g_autofree char *path = place_of(policy, expanded);
	g_autofree char *label = style_path(ws, path);
	mode_t mode = path_mode(path) ?: S_IFREG;
	const struct verdict verdict = policy_judge(policy, path, mode);

	if (verdict.hidden_by) {
		say("%s: hidden", label);
		explain_hidden(ws, policy, path, verdict.hidden_by);
	} else if (verdict.shared_by) {
		say("%s: shared; writes are real", label);
		print_rule(ws, verdict.shared_by);
	} else if (!verdict.root) {
		explain_outside(policy, label, path);
	} else {
		say("%s: %s", label, fate_of_writes(policy, path, mode, &verdict));
		explain_visible(ws, policy, path, mode, &verdict);
	}
}

static int show_policy(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	scoped(policy) policy = NULL;
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    load_policy(&policy, ws, args, NULL, &err) < 0) {
		fail(&err);
		return sandbox_options_misused(args) ? EXIT_USAGE : EXIT_FAILED;
	}
	if (!args->operand_count)
		print_policy(ws, policy);
	for (int i = 0; i < args->operand_count; i++)
		explain(ws, policy, args->operands[i]);
	return 0;
}

const struct verb policy_verb = {
	.name = "policy",
	.operands = "[PATH...]",
	.summary = "Show the rules that a run would have, or the one that decides for a path",
	.examples = "cowfs policy\n"
		    "cowfs policy --profile claude\n"
		    "cowfs policy ~/.aws/config .env",
	.more_options = sandbox_options,
	.run = show_policy,
};
