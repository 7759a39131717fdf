#include "base/places.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/real.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The XDG specification says to ignore a relative value. */
static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] == '/' ? value : NULL;
}

static char *xdg_place(const char *variable, const char *home, const char *usual, const char *name)
{
	const char *dir = absolute_variable(variable);
	g_autofree char *path =
		dir ? g_build_filename(dir, name, NULL) : g_build_filename(home, usual, name, NULL);

	return path_resolve(path);
}

static char *runtime_place(void)
{
	const char *dir = absolute_variable("XDG_RUNTIME_DIR");
	bool usable = dir && access(dir, W_OK | X_OK) == 0;
	g_autofree char *parent = path_resolve(usable ? dir : "/tmp");
	g_autofree char *name = usable ? g_strdup("cowfs") : g_strdup_printf("cowfs-%u", getuid());

	return path_join(parent, name);
}

int places_find(struct places *places, struct ws_error *err)
{
	const char *home = getenv("HOME") ? absolute_variable("HOME") : g_get_home_dir();

	if (!home)
		return ws_refuse(err, EINVAL, "cannot find home: HOME is not an absolute path");
	*places = (struct places){
		.home = path_resolve(home),
		.state = xdg_place("XDG_STATE_HOME", home, USUAL_STATE_HOME, "cowfs"),
		.config = xdg_place("XDG_CONFIG_HOME", home, ".config", "cowfs/config"),
		.runtime = runtime_place(),
	};
	return 0;
}

void places_clear(struct places *places)
{
	g_free(places->home);
	g_free(places->state);
	g_free(places->runtime);
	g_free(places->config);
	*places = (struct places){ 0 };
}

int places_make_runtime(const struct places *places, struct ws_error *err)
{
	struct file_info info;
	int rc = dirs_make(places->runtime, err);

	if (rc < 0)
		return rc;
	if (real_stat(places->runtime, &info) == 0 && S_ISDIR(info.mode) && info.uid == getuid() &&
	    !(info.mode & (S_IRWXG | S_IRWXO)))
		return 0;
	rc = ws_refuse(err, EACCES, "cannot use '%s': it is not a private directory of yours",
		       places->runtime);
	ws_hint(err, "Remove it, or set XDG_RUNTIME_DIR to a directory of your own.");
	return rc;
}

int places_find_program(const char *name, char **path, struct ws_error *err)
{
	static const char *const beside_self[] = { ".", "../libexec/cowfs" };
	g_autofree char *self = path_resolve("/proc/self/exe");
	g_autofree char *dir = path_parent(self);

	for (size_t i = 0; i < G_N_ELEMENTS(beside_self); i++) {
		g_autofree char *candidate = g_build_filename(dir, beside_self[i], name, NULL);

		if (access(candidate, X_OK) == 0) {
			*path = path_resolve(candidate);
			return 0;
		}
	}
	int rc = ws_refuse(err, ENOENT, "cannot find %s: it is not in '%s' or '%s/%s'", name, dir,
			   dir, beside_self[1]);
	ws_hint(err, "Install cowfs again.");
	return rc;
}
