#include "effects.h"

#include "output.h"
#include "style.h"

#define EFFECTS_SHOWN 20

void print_effects(const struct ws_workspace *ws, const struct effects *effects)
{
	static const char *const words[] = {
		[EFFECT_REMOVED] = "removed",
		[EFFECT_RETURNED] = "restored",
		[EFFECT_REVERTED] = "reverted",
	};
	guint count = effects->list->len;

	for (guint i = 0; i < MIN(count, EFFECTS_SHOWN); i++) {
		const struct effect *effect = &g_array_index(effects->list, struct effect, i);
		g_autofree char *path = style_path(ws, effect->path);

		say("  %-9s %s%s", words[effect->kind], path, effect->is_dir ? "/" : "");
	}
	if (count > EFFECTS_SHOWN) {
		g_autofree char *more = style_count(count - EFFECTS_SHOWN, "more path");

		say("  and %s", more);
	}
	if (effects->git_moved)
		say("  %-9s the sandbox's branches and commits", words[EFFECT_REVERTED]);
	else if (!count)
		say("  No file in the view had to change.");
}
