#pragma once

#include <stdbool.h>

/* Detects credentials in files and variables. The struct is a thread-safe cache of file scans. */
struct credentials;

struct credentials *credentials_new(void);
void credentials_free(struct credentials *credentials);

enum credential {
	CREDENTIAL_KEY,
	CREDENTIAL_LOGIN, /* a token or password in settings, not a variable's name */
};

/* Scans the first MiB of a real file. True also if the file exists but cannot be read. */
bool credentials_in(struct credentials *credentials, const char *path, enum credential kind);

/* Whether the name marks a file as one to copy and fill in, like .env.example. */
bool name_is_sample(const char *name);

/* Whether a variable's value is a token, or has a login in a URL, a DSN, options or JSON. */
bool value_holds_credential(const char *value);
