#include "policy/config.h"

#include "base/io.h"
#include "base/text.h"
#include "policy/pattern.h"
#include "policy/secrets.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char *const section_names[] = {
	[SECTION_DEFAULT] = "default", [SECTION_PROJECT] = "project", [SECTION_PROFILE] = "profile",
	[SECTION_APPLY] = "apply",     [SECTION_SECRET] = "secret",   NULL,
};

struct parser {
	GPtrArray *sections;
	enum config_trust trust;
	int entry_count;
};

int error_invalid(struct ws_error *err, const char *text, const char *why, const char *hint)
{
	int rc = ws_refuse(err, EINVAL, "'%.200s' %s", text, why);

	ws_hint(err, "%s", hint);
	return rc;
}

int error_at(struct ws_error *err, int rc, const char *source)
{
	if (err) {
		g_autofree char *message = g_strconcat(source, ": ", err->message, NULL);

		g_strlcpy(err->message, message, sizeof(err->message));
	}
	return rc;
}

static void entry_free(void *data)
{
	struct config_entry *entry = data;

	g_free(entry->value);
	g_free(entry->source);
	g_free(entry);
}

static void section_free(void *data)
{
	struct config_section *section = data;

	g_ptr_array_unref(section->entries);
	g_clear_pointer(&section->secret, secret_free);
	g_free(section->argument);
	g_free(section->source);
	g_free(section);
}

static void add_section(struct parser *parser, enum section_kind kind, const char *argument,
			const char *source)
{
	struct config_section section = { kind, g_strdup(argument ? argument : ""),
					  g_strdup(source),
					  g_ptr_array_new_with_free_func(entry_free),
					  kind == SECTION_SECRET ? secret_new(argument, source)
								 : NULL };

	g_ptr_array_add(parser->sections, g_memdup2(&section, sizeof(section)));
}

static int refuse_loosening(const char *what, struct ws_error *err)
{
	int rc = ws_refuse(err, EPERM, "a project's .cowfs can only tighten, so it cannot have %s",
			   what);

	ws_hint(err, "It takes hide, ro, deny-net and 'net = none' under [default]. Move the rest "
		     "to your own config, under [project PATH].");
	return rc;
}

/* Validates what follows a section's name, such as the path in [project PATH]. */
static int check_argument(enum section_kind kind, const char *argument, struct ws_error *err)
{
	g_autofree char *checked = NULL;
	int rc = 0;

	if (kind == SECTION_PROFILE)
		return value_check(OPTION_PROFILE, argument, &checked, err);
	if (kind == SECTION_SECRET)
		return secret_check_name(argument ?: "", err);
	if (kind == SECTION_PROJECT &&
	    !(argument && (argument[0] == '/' || pattern_after_home(argument)))) {
		rc = ws_refuse(err, EINVAL, "[project] needs the project's full path");
		ws_hint(err, "Write it as [project ~/src/app].");
	} else if (kind != SECTION_PROJECT && argument) {
		rc = ws_refuse(err, EINVAL, "[%s] takes nothing after its name",
			       section_names[kind]);
		ws_hint(err, "For one project, write [project PATH].");
	}
	return rc;
}

static int parse_section(struct parser *parser, const struct ini_line *line, const char *source,
			 struct ws_error *err)
{
	int kind = 0, rc;

	while (section_names[kind] && strcmp(section_names[kind], line->name) != 0)
		kind++;
	if (!section_names[kind]) {
		const char *meant = text_closest(line->name, section_names);

		rc = ws_refuse(err, EINVAL, "unknown section [%.200s]", line->name);
		if (meant)
			ws_hint(err, "Did you mean [%s]?", meant);
		else
			ws_hint(err, "Use [default], [project PATH], [profile NAME], [secret NAME] "
				     "or [apply].");
		return rc;
	}
	if (parser->trust == CONFIG_PROJECT && kind != SECTION_DEFAULT)
		return refuse_loosening("this section", err);
	rc = check_argument(kind, line->value, err);
	if (rc == 0)
		add_section(parser, kind, line->value, source);
	return rc;
}

static int refuse_key(const char *name, struct ws_error *err)
{
	const char *names[OPTION_COUNT + 1] = { NULL };
	int rc = ws_refuse(err, EINVAL, "unknown key '%.200s'", name);

	for (int key = 0; key < OPTION_COUNT; key++)
		names[key] = run_options[key].name;

	const char *meant = text_closest(name, names);

	if (meant)
		ws_hint(err, "Did you mean '%s'?", meant);
	else
		ws_hint(err, "Keys are named like the options in 'cowfs run --help', and each "
			     "value needs its own KEY = VALUE line.");
	return rc;
}

/* Fails if key is not allowed in this kind of section. */
static int check_section(enum option_key key, enum section_kind kind, struct ws_error *err)
{
	bool fits = (key == OPTION_COMMITS) == (kind == SECTION_APPLY) &&
		    !(key == OPTION_PROFILE && kind == SECTION_PROFILE);

	if (fits)
		return 0;

	int rc = ws_refuse(err, EINVAL, "'%s' does not belong in [%s]", run_options[key].name,
			   section_names[kind]);

	ws_hint(err, "Move it under [%s].", key == OPTION_COMMITS ? "apply" : "default");
	return rc;
}

static bool tightens(enum option_key key, const char *value)
{
	return key == OPTION_HIDE || key == OPTION_RO || key == OPTION_DENY_NET ||
	       (key == OPTION_NET && strcmp(value, "none") == 0);
}

static int parse_entry(struct parser *parser, const struct ini_line *line, const char *source,
		       struct ws_error *err)
{
	struct config_section *section = parser->sections->pdata[parser->sections->len - 1];
	g_autofree char *value = NULL;
	int key = option_find(line->name);

	if (section->secret)
		return secret_set(section->secret, line, err);
	if (key < 0)
		return refuse_key(line->name, err);

	int rc = value_check(key, line->value, &value, err);

	if (rc < 0)
		return rc;
	if (parser->trust == CONFIG_PROJECT && !tightens(key, value)) {
		g_autofree char *what = key == OPTION_NET ? g_strdup_printf("'net = %s'", value)
							  : g_strdup_printf("'%s'", line->name);

		return refuse_loosening(what, err);
	}
	rc = check_section(key, section->kind, err);
	if (rc < 0)
		return rc;

	struct config_entry entry = { key, g_steal_pointer(&value), g_strdup(source) };

	g_ptr_array_add(section->entries, g_memdup2(&entry, sizeof(entry)));
	return 0;
}

static int parse_line(struct parser *parser, const char *text, const char *source,
		      struct ws_error *err)
{
	scoped_ini_line line;
	int rc = ini_parse_line(&line, text, err);

	if (rc < 0 || line.kind == INI_BLANK)
		return rc;
	if (++parser->entry_count > CONFIG_MAX_ENTRIES) {
		rc = ws_refuse(err, E2BIG, "a config file has at most %d settings and sections",
			       CONFIG_MAX_ENTRIES);
		ws_hint(err, "Cover several files with one pattern, or hosts with *.example.com.");
		return rc;
	}
	if (line.kind == INI_SECTION)
		return parse_section(parser, &line, source, err);
	return parse_entry(parser, &line, source, err);
}

int config_parse(GPtrArray **sections, GBytes *content, const char *name, enum config_trust trust,
		 struct ws_error *err)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(section_free);
	struct parser parser = { found, trust, 0 };
	g_auto(GStrv) lines = NULL;
	int rc = ini_split(content, &lines, err);

	if (rc < 0)
		return error_at(err, rc, name);
	add_section(&parser, SECTION_DEFAULT, NULL, name);
	for (int i = 0; lines[i]; i++) {
		g_autofree char *source = g_strdup_printf("%s:%d", name, i + 1);

		rc = parse_line(&parser, lines[i], source, err);
		if (rc < 0)
			return error_at(err, rc, source);
	}
	*sections = g_steal_pointer(&found);
	return 0;
}

int config_read_bytes(const char *path, GBytes **content, struct ws_error *err)
{
	scoped_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	int rc = fd < 0 ? -errno : 0;
	struct stat info;

	if ((rc == -ENOENT || rc == -ENOTDIR) && lstat(path, &info) < 0) {
		*content = g_bytes_new(NULL, 0);
		return 0;
	}
	if (rc == 0 && fstat(fd, &info) == 0 && !S_ISREG(info.st_mode))
		return ws_refuse(err, EINVAL, "cannot read '%s': it is not a regular file", path);
	if (rc == 0)
		rc = read_to_end(fd, CONFIG_MAX_BYTES, content);
	if (rc == -EFBIG)
		return ws_refuse(err, rc, "cannot read '%s': a config file has at most %d MiB",
				 path, CONFIG_MAX_BYTES >> 20);
	return rc < 0 ? ws_fail(err, rc, "cannot read '%s'", path) : 0;
}

int config_read(GPtrArray **sections, const char *path, enum config_trust trust,
		struct ws_error *err)
{
	g_autoptr(GBytes) content = NULL;
	int rc = config_read_bytes(path, &content, err);

	return rc < 0 ? rc : config_parse(sections, content, path, trust, err);
}
