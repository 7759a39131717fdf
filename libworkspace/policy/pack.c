/*
 * The serialized form of a policy, which is stored in workspaces and sent to the daemon. It has one
 * record a line, with tab-separated, C-escaped fields:
 *
 *	cowfs-policy VERSION HOME PROJECT
 *	set KEY RANK BUILT_IN VALUE TARGET SOURCE
 *	rule KIND RANK CONDITIONS PATTERN SOURCE WHY PROFILE LINK
 */

#include "policy/private.h"

#include "policy/pattern.h"

#define MAGIC "cowfs-policy"
#define VERSION 1

static bool is_plain(const char *text)
{
	while (g_ascii_isprint(*text) && *text != '\\')
		text++;
	return !*text;
}

static void append_fields(GString *out, const char *const *fields)
{
	for (; *fields; fields++) {
		g_autofree char *escaped = is_plain(*fields) ? NULL : g_strescape(*fields, NULL);

		g_string_append_c(out, '\t');
		g_string_append(out, escaped ?: *fields);
	}
	g_string_append_c(out, '\n');
}

#define FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

char *policy_pack(const struct policy *policy)
{
	GString *out = g_string_new(MAGIC "\t" G_STRINGIFY(VERSION));
	POLICY_READING(policy);

	append_fields(out, FIELDS(policy->home, policy->project));
	for (guint i = 0; i < policy->settings->len; i++) {
		const struct setting *setting = policy->settings->pdata[i];

		if (!run_options[setting->key].affects_mount)
			continue;
		g_string_append_printf(out, "set\t%s\t%d\t%d", run_options[setting->key].name,
				       setting->rank, setting->built_in);
		append_fields(out, FIELDS(setting->value, setting->target, setting->source));
	}
	for (guint i = 0; i < policy->rules->len; i++) {
		const struct rule *rule = policy->rules->pdata[i];

		/* The reader follows the symlinks of autorun rules again when it needs them. */
		if (rule->kind == RULE_AUTORUN && *rule->link)
			continue;
		g_string_append_printf(out, "rule\t%d\t%d\t%u", rule->kind, rule->rank,
				       rule->conditions);
		append_fields(out, FIELDS(rule->pattern, rule->source, rule->why, rule->profile,
					  rule->link));
	}
	return g_string_free(out, false);
}

/* g_strcompress() warns about a backslash at the end, which only damage can put there. */
static bool ends_in_escape(const char *field)
{
	size_t length = strlen(field), count = 0;

	while (count < length && field[length - count - 1] == '\\')
		count++;
	return count % 2;
}

static char **split_fields(const char *line)
{
	char **fields = g_strsplit(line, "\t", 0);

	for (char **field = fields; *field; field++) {
		if (!strchr(*field, '\\') || ends_in_escape(*field))
			continue;

		g_autofree char *escaped = *field;

		*field = g_strcompress(escaped);
	}
	return fields;
}

/* Parses a number from 0 to max. Returns -1 for anything else. */
static int number(const char *text, int max)
{
	guint64 value;

	return g_ascii_string_to_unsigned(text, 10, 0, max, &value, NULL) ? (int)value : -1;
}

static bool unpack_setting(struct policy *policy, char **fields)
{
	int key = option_find(fields[1]), rank = number(fields[2], RANK_COMMAND_LINE);
	g_autofree char *value = NULL;

	if (key < 0 || rank < 0 || value_check(key, fields[4], &value, NULL) < 0)
		return false;
	policy_add_setting(policy, &(struct setting){ key, rank, number(fields[3], 1) == 1, value,
						      fields[5], fields[6] });
	return true;
}

static bool unpack_rule(struct policy *policy, char **fields)
{
	int kind = number(fields[1], RULE_KIND_COUNT - 1);
	int rank = number(fields[2], RANK_COMMAND_LINE);
	int conditions = number(fields[3], G_MAXINT);

	if (kind < 0 || rank < 0 || conditions < 0 || fields[4][0] != '/' ||
	    (kind == RULE_ROOT && pattern_has_glob(fields[4])))
		return false;
	policy_add_rule(policy, &(struct rule){ kind, rank, conditions, 0, fields[4], fields[5],
						fields[6], fields[7], fields[8] });
	return true;
}

static bool unpack_line(struct policy *policy, const char *line)
{
	g_auto(GStrv) fields = split_fields(line);
	guint count = g_strv_length(fields);

	if (count == 7 && strcmp(fields[0], "set") == 0)
		return unpack_setting(policy, fields);
	return count == 9 && strcmp(fields[0], "rule") == 0 && unpack_rule(policy, fields);
}

static int damaged(struct ws_error *err, int line)
{
	return ws_refuse(err, EBADMSG, "cannot read the workspace's rules: line %d is damaged",
			 line);
}

int policy_unpack(struct policy **out, const char *text, struct ws_error *err)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
	g_auto(GStrv) head = split_fields(lines[0] ? lines[0] : "");
	guint count = g_strv_length(head);
	int version = count >= 2 && strcmp(head[0], MAGIC) == 0 ? number(head[1], G_MAXINT) : -1;

	if (version > VERSION) {
		int rc = ws_refuse(err, ENOTSUP,
				   "cannot read the workspace's rules: their format %d is newer "
				   "than this cowfs knows",
				   version);

		ws_hint(err, "Use the cowfs that made the workspace, or a later one.");
		return rc;
	}
	if (version != VERSION || count != 4 || head[2][0] != '/' || head[3][0] != '/')
		return damaged(err, 1);

	scoped(policy) policy = policy_new(head[2], head[3]);

	/* What follows the last newline is empty, unless the text was cut short. */
	for (int i = 1; lines[i]; i++)
		if (lines[i + 1] ? !unpack_line(policy, lines[i]) : *lines[i] != '\0')
			return damaged(err, i + 1);
	*out = g_steal_pointer(&policy);
	return 0;
}
