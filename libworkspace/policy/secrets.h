#pragma once

#include "policy/config.h"

/* The secrets that a run uses through the proxy: --secret, and the config's [secret] sections. */

#define SECRET_BYTES_MAX 8192

struct secret {
	char *name;
	GArray *hosts;        /* struct host; one without a port stands for all its ports */
	GPtrArray *headers;   /* those that may carry it; empty for the usual ones */
	char *command, *file; /* where the value comes from; with neither, from the variable */
	bool prefers_variable, read_only;
	enum rank rank;
	char *source;
};

struct secret *secret_new(const char *name, const char *source);
void secret_free(struct secret *secret);

/* Adds HOST[:PORT], unless the secret has it already. */
int secret_add_host(struct secret *secret, const char *text, struct ws_error *err);

/* Validate NAME, and NAME[@HOST[:PORT]]. */
int secret_check_name(const char *name, struct ws_error *err);
int secret_check(const char *text, struct ws_error *err);

/* Takes one entry of a [secret] section. */
int secret_set(struct secret *secret, const struct ini_line *line, struct ws_error *err);

/* For policy_load(): resolves the secret settings, allows their hosts and hides their files. */
int policy_add_secrets(struct policy *policy, const GPtrArray *sections, struct ws_error *err);

/* The struct secret of each name in the policy's secret settings. */
const GPtrArray *policy_secrets(const struct policy *policy);

/* The one of that name, or NULL. */
struct secret *policy_secret(const struct policy *policy, const char *name);

/* Sets *value to a new string, for which it may run the secret's command. */
int secret_read(const struct secret *secret, const struct policy *policy, char **value,
		struct ws_error *err);

/* Whether a header can carry the value. */
bool secret_fits_header(const char *value);
