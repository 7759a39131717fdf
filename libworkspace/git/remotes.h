#pragma once

#include "git/git.h"

/* The URLs that a real repository fetches from: those of its remotes and of its submodules. */

#define REMOTE_URL_MAX 4096
#define SUBMODULE_DEPTH_MAX 8

/* An SSH or HTTP(S) URL, split as git does it. */
struct remote_url {
	const char *scheme; /* "ssh", "http" or "https" */
	char *text;
	char *login; /* for ssh: [USER@]HOST */
	char *host;
	char *port; /* "" if none is given */
	char *path;
};

/* NULL for any other transport, and for a URL of which a part could be taken for an option. */
struct remote_url *remote_url_parse(const char *text);
void remote_url_free(struct remote_url *url);
DEFINE_SCOPED(remote_url, remote_url_free)

/* Resolves a submodule's "../name" against the superproject's URL. NULL if it goes too far up. */
char *remote_url_resolve(const char *base, const char *relative);

/*
 * An address is what git hands to its transport: an HTTP(S) URL, or this new string, which is made
 * from the arguments of ssh.
 */
char *remote_ssh_address(const char *login, const char *port, const char *path);

/* The URL that an address stands for, or NULL. */
struct remote_url *remote_address_parse(const char *address);

/* The URL without its login and its query, which may hold credentials, as a new string. */
char *remote_url_describe(const struct remote_url *url);

struct remote {
	struct remote_url *url; /* rewritten by insteadOf */
	char *name;             /* NULL for a submodule */
	struct git_repo *repo;  /* whose config holds for it */
};

/* The remote or submodule with that address in repo or its checked-out submodules, or NULL. */
struct remote *remote_find(const struct git_repo *repo, const char *address);
void remote_free(struct remote *remote);
DEFINE_SCOPED(remote, remote_free)

/* The shell command that git would run for ssh in env, as a new string. */
char *remote_ssh_command(char **env);
