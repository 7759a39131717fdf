#pragma once

#include "workspace/open.h"

/* The rules of a sandbox, and what the machine and the shell need to know. */

/* An option of 'cowfs run', such as { "net", "none" }. Lists end in an empty element. */
struct ws_option_value {
	const char *name;
	const char *value; /* NULL for a switch */
};

struct ws_option {
	const char *name;
	const char *value; /* what its argument is called; NULL for a switch */
	const char *help;
	bool repeats; /* each value adds to the earlier ones */
};

/* The options that shape a sandbox, in a static list that ends in an empty element. */
const struct ws_option *ws_sandbox_options(void);

/* Checks the names of the settings and the syntax of their values, without reading any file. */
bool ws_settings_are_valid(const struct ws_option_value *settings);

/* Fails unless host is a HOST[:PORT] that ws_allow() takes. */
int ws_check_host(const char *host, struct ws_error *err);

/*
 * Adds host to the hosts that the project's workspaces may reach, or removes it. Calls recorded
 * once that is saved, and then warns of each line of the config that overrides it.
 */
int ws_allow(struct ws_workspace *ws, const char *host, bool allow,
	     void (*recorded)(const char *host, const char *project, bool allow, bool changed),
	     struct ws_error *err);

/* The values of one option that come from one origin, such as a config file. */
struct ws_policy_group {
	const char *section, *name;
	char *origin;
	GPtrArray *values;
};

/* Lists the rules of a run with these settings, as struct ws_policy_group ordered by section. */
int ws_list_policy(struct ws_workspace *ws, const struct ws_option_value *settings, GPtrArray **all,
		   struct ws_error *err);

/* Returns lines that say what such a run could do with each path. label formats a path. */
int ws_explain_policy(struct ws_workspace *ws, const struct ws_option_value *settings,
		      const char *const *paths,
		      char *(*label)(const struct ws_workspace *ws, const char *path),
		      GPtrArray **lines, struct ws_error *err);

enum ws_word_kind {
	WS_WORD_WORKSPACE,
	WS_WORD_CHECKPOINT,
	WS_WORD_CHANGE,
	WS_WORD_PROFILE
};

struct ws_completion {
	const char *workspace; /* NULL or "" for the default one */
	const char *typed;     /* the word so far; offer must drop those that do not match */
	char *(*format_time)(int64_t time);
	void (*offer)(const void *context, const char *word, const char *description);
	const void *context;
};

/* Calls request->offer for each word of a kind. It recovers nothing and reports no errors. */
void ws_complete(enum ws_word_kind kind, const struct ws_completion *request);

enum ws_health {
	WS_HEALTH_FINE,
	WS_HEALTH_WEAK, /* runs work, with less protection */
	WS_HEALTH_BROKEN,
};

struct ws_finding {
	enum ws_health health;
	const char *subject;
	char *text;
	char *fix; /* lines; NULL if it is fine */
};

/* Checks this machine, with a trial mount and sandbox. The array owns its struct ws_finding. */
GPtrArray *ws_doctor(void);
