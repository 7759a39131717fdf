#include "policy/values.h"

#include "base/text.h"
#include "policy/hosts.h"
#include "policy/pattern.h"

static int check_switch(const char *text, char **value, struct ws_error *err)
{
	static const char *const on[] = { "true", "yes", "on", "1", NULL };
	static const char *const off[] = { "false", "no", "off", "0", NULL };
	g_autofree char *word = g_ascii_strdown(text, -1);

	if (!g_strv_contains(on, word) && !g_strv_contains(off, word)) {
		int rc = ws_refuse(err, EINVAL, "'%.200s' is neither true nor false", text);

		ws_hint(err, "Write true or false.");
		return rc;
	}
	*value = g_strdup(g_strv_contains(on, word) ? "true" : "false");
	return 0;
}

static int check_net(const char *text, char **value, struct ws_error *err)
{
	static const char *const modes[] = { "none", "filtered", "host", NULL };
	g_autofree char *word = g_ascii_strdown(text, -1);

	if (g_strv_contains(modes, word)) {
		*value = g_steal_pointer(&word);
		return 0;
	}

	const char *meant = text_closest(word, modes);
	int rc = ws_refuse(err, EINVAL, "'%.200s' is not none, filtered or host", text);

	if (meant)
		ws_hint(err, "Did you mean '%s'?", meant);
	else
		ws_hint(err, "Write none for no network, or host for all of it.");
	return rc;
}

static int check_host(enum option_key key, const char *text, char **value, struct ws_error *err)
{
	struct host host;
	int rc = key == OPTION_ALLOW_NET ? host_parse_allowed(&host, text, err)
					 : host_parse(&host, text, err);

	if (rc == 0)
		*value = host_format(&host);
	return rc;
}

static int check_port(const char *text, char **value, struct ws_error *err)
{
	int port = port_parse(text, err);

	if (port < 0)
		return port;
	*value = g_strdup_printf("%d", port);
	return 0;
}

static int check_variable(const char *text, struct ws_error *err)
{
	size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_*?");
	bool sets_one = text[length] == '=' && strcspn(text, "*?") > length;

	if (length && !g_ascii_isdigit(text[0]) && (!text[length] || sets_one))
		return 0;

	/* The value stays out of the message: it may be a secret. */
	int rc = ws_refuse(err, EINVAL, "'%.*s' is not the name of a variable",
			   (int)MIN(strcspn(text, "="), 200), text);

	ws_hint(err, "Write NAME or NAME=VALUE, with no space around '='.");
	return rc;
}

static int check_name(const char *text, struct ws_error *err)
{
	if (!text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-")])
		return 0;

	int rc = ws_refuse(err, EINVAL, "'%.200s' is not the name of a profile", text);

	ws_hint(err, "Use letters, digits and . _ + - only.");
	return rc;
}

int64_t size_parse(const char *text)
{
	static const char units[] = "kmgt";
	g_autofree char *digits = g_strndup(text, strspn(text, G_CSET_DIGITS "."));
	const char *unit = text + strlen(digits);
	char *end;
	double size = g_ascii_strtod(digits, &end);

	unit += strspn(unit, " ");

	const char *power = *unit ? strchr(units, g_ascii_tolower(*unit)) : NULL;

	if (power) {
		size *= (double)(INT64_C(1) << (10 * (power - units + 1)));
		unit += g_ascii_strcasecmp(unit + 1, "ib") == 0 ? 2 : 1;
	}
	if (*end || (*unit && g_ascii_strcasecmp(unit, "b") != 0) || size < 1 || size > 0x1p62)
		return -EINVAL;
	return (int64_t)size;
}

static int check_size(const char *text, struct ws_error *err)
{
	if (size_parse(text) > 0)
		return 0;

	int rc = ws_refuse(err, EINVAL, "'%.200s' is not a size", text);

	ws_hint(err, "Write a number above zero with K, M, G or T, such as 500M.");
	return rc;
}

static int check_path(const char *text, struct ws_error *err)
{
	if (strlen(text) <= PATTERN_MAX)
		return 0;
	return ws_refuse(err, ENAMETOOLONG, "'%.200s' is longer than %d bytes", text, PATTERN_MAX);
}

int value_check(enum option_key key, const char *text, char **value, struct ws_error *err)
{
	const struct run_option *option = &run_options[key];
	int rc = 0;

	if (option->type == VALUE_SWITCH)
		return check_switch(text ? text : "true", value, err);
	if (!text || !*text) {
		rc = ws_refuse(err, EINVAL, "'%s' needs a value", option->name);
		ws_hint(err, "It takes %s.", option->value);
		return rc;
	}
	switch (option->type) {
	case VALUE_NET:
		return check_net(text, value, err);
	case VALUE_HOST:
		return check_host(key, text, value, err);
	case VALUE_PORT:
		return check_port(text, value, err);
	case VALUE_PATTERN:
		rc = pattern_check(text, err);
		break;
	case VALUE_VARIABLE:
		rc = check_variable(text, err);
		break;
	case VALUE_NAME:
		rc = check_name(text, err);
		break;
	case VALUE_SIZE:
		rc = check_size(text, err);
		break;
	default:
		rc = check_path(text, err);
	}
	if (rc == 0)
		*value = g_strdup(text);
	return rc;
}
