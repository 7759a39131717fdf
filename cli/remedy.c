#include "remedy.h"

#include "base/text.h"
#include "policy/options.h"

char *remedy_for(const struct policy *policy, const json_t *blocked)
{
	const char *host = json_string_value(json_object_get(blocked, "host"));
	const char *path = json_string_value(json_object_get(blocked, "path"));

	if (!host)
		return path ? policy_option_to_show(policy, path) : NULL;
	if (json_is_true(json_object_get(blocked, "denied")))
		return g_strdup("remove its deny-net rule");

	g_autofree char *word = text_quote_word(host);

	return g_strconcat("cowfs allow ", word, NULL);
}
