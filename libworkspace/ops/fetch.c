/* The outer side of --allow-fetch. The sandbox's address is only ever compared with real ones. */

#include "ops/fetch.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "base/thread.h"
#include "git/config.h"
#include "git/remotes.h"
#include "net/acl.h"
#include "net/channel.h"
#include "ops/inside.h"
#include "policy/pattern.h"
#include "policy/rule.h"
#include "store/content.h"
#include "store/log.h"

#include <signal.h>

#define LOGGED_URLS_MAX 200

/* Whether a share or keep rule lets the sandbox write a real git config or .gitmodules of repo. */
static bool is_in_reach(const struct git_repo *repo, const struct policy *policy)
{
	g_autoptr(GPtrArray) rules = policy_rules(policy);
	g_autofree char *modules = path_join(repo->top, ".gitmodules");
	g_autofree char *top = pattern_escape(repo->top), *dir = pattern_escape(repo->common_dir);
	bool has_modules = path_mode(modules);

	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if (rule->kind == RULE_SHARE &&
		    (path_within(rule->pattern, dir) || path_within(dir, rule->pattern)))
			return true;
		/* Any directory may be a submodule, or be in the way to one. */
		if ((rule->kind == RULE_SHARE || rule->kind == RULE_KEEP) && has_modules &&
		    path_within(rule->pattern, top) && rule->rank != RANK_PROFILE)
			return true;
	}
	return policy_is_shared(policy, modules) || policy_is_kept(policy, modules);
}

static int link_exec_path(GHashTable *links, struct ws_error *err)
{
	const struct spawn spawn = { .argv = GIT_ARGS("git", "--exec-path") };
	g_autoptr(GPtrArray) names = NULL;
	scoped_result result = { 0 };
	int rc = spawn_run(&spawn, &result, err);

	if (rc < 0)
		return rc;

	g_autofree char *said = g_strdup(g_bytes_get_data(result.output, NULL) ?: "");
	g_autofree char *dir = path_resolve(g_strchomp(said));

	rc = rc ? -EIO : real_list(dir, &names);
	if (rc < 0)
		return ws_fail(err, rc, "cannot list git's programs in '%s'", said);
	for (guint i = 0; i < names->len; i++) {
		char *link = path_join(FETCH_EXEC_PATH, names->pdata[i]);

		g_hash_table_insert(links, link,
				    ws_is_transport(link) ? g_strdup(SANDBOX_PROGRAM)
							  : path_join(dir, names->pdata[i]));
	}
	g_hash_table_insert(links, g_strdup(FETCH_SSH), g_strdup(SANDBOX_PROGRAM));
	g_hash_table_insert(links, g_strdup(FETCH_REAL_EXEC_PATH), g_steal_pointer(&dir));
	return 0;
}

int fetch_prepare(const struct ws_workspace *ws, const struct policy *policy, char ***env,
		  GHashTable *links, struct ws_error *err)
{
	scoped(git_repo) repo = policy_allows_fetch(policy) ? git_repo_find(ws->project) : NULL;

	if (!repo)
		return 0;
	if (is_in_reach(repo, policy)) {
		ws_refuse(
			err, EPERM,
			"cannot use --allow-fetch: through a share or keep rule, the sandbox could "
			"change what '%s' fetches from",
			repo->top);
		ws_hint(err, "Leave out one of the two.");
		return -EPERM;
	}

	g_autofree char *ssh = g_strdup(g_environ_getenv(*env, "GIT_SSH_COMMAND"));

	if (ssh)
		*env = g_environ_setenv(*env, FETCH_SSH_VARIABLE, ssh, true);
	*env = g_environ_setenv(*env, "GIT_SSH_COMMAND", FETCH_SSH, true);
	*env = g_environ_setenv(*env, "GIT_SSH_VARIANT", "ssh", true);
	*env = g_environ_setenv(*env, "GIT_EXEC_PATH", FETCH_EXEC_PATH, true);
	*env = gitconfig_export(*env, "protocol.version", "2");
	return link_exec_path(links, err);
}

void fetch_start(struct verb_processes *processes, int connection, const struct ws_workspace *ws,
		 const struct policy *policy, int64_t run_event, const char *address)
{
	g_autoptr(GPtrArray) denials = policy_settings(policy, OPTION_DENY_NET);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *run = g_strdup_printf("%" G_GINT64_FORMAT, run_event);

	g_strv_builder_add_many(words, processes->cowfs ?: "/proc/self/exe", WS_FETCH, ws->project,
				ws->dir, content_home(ws->store), run, NULL);
	for (guint i = 0; i < denials->len; i++)
		g_strv_builder_add(words, ((const struct setting *)denials->pdata[i])->value);

	g_auto(GStrv) argv = g_strv_builder_end(words);
	int rc = policy_allows_fetch(policy)
			 ? verb_process_start(processes, (const char *const *)argv, address,
					      connection)
			 : -FETCH_UNLISTED;

	if (rc < 0)
		descriptor_send(connection, rc);
}

static struct host host_of(const struct remote_url *url)
{
	g_autofree char *name = g_ascii_strdown(url->host, -1);
	const char *usual = strcmp(url->scheme, "ssh") == 0    ? "22"
			    : strcmp(url->scheme, "http") == 0 ? "80"
							       : "443";
	struct host host = { .port = (int)strtol(*url->port ? url->port : usual, NULL, 10) };

	g_strlcpy(host.name, name, sizeof(host.name));
	return host;
}

static bool is_denied(const struct remote_url *url, const char *const *denials)
{
	g_autoptr(GArray) rules = host_rules_new();
	const struct host host = host_of(url);

	for (; *denials; denials++)
		host_rules_add(rules, *denials, HOST_DENY);
	return host_rules_check(rules, &host) == ACL_DENIED;
}

/* Whether the run has logged this URL, or too many. */
static bool is_logged(struct store *store, const char *type, int64_t run_event, const json_t *url)
{
	g_autoptr(GPtrArray) events = NULL;
	unsigned count = 0;

	log_read_after(store, type, run_event, &events);
	for (guint i = 0; events && i < events->len; i++) {
		const json_t *logged = event_value(events->pdata[i], "url");

		if (logged && (json_equal(logged, url) || ++count == LOGGED_URLS_MAX))
			return true;
	}
	return false;
}

/* An unlisted URL is logged without a "host", since 'cowfs allow' would not help. */
static void log_fetch(const char *const *words, const struct remote_url *url, int verdict)
{
	const char *type = verdict < 0 ? "blocked" : "network";
	const struct host host = host_of(url);
	g_autofree char *name = verdict == -FETCH_UNLISTED ? NULL : acl_describe(&host);
	g_autofree char *described = remote_url_describe(url);
	g_autofree char *text = g_utf8_make_valid(described, -1);
	json_auto_t *shown = json_string(text);
	scoped(store) store = NULL;

	if (store_open(&store, words[1], words[2], NULL) < 0 || store_begin(store) < 0)
		return;
	if (!is_logged(store, type, g_ascii_strtoll(words[3], NULL, 10), shown))
		log_add(store, type, 0,
			json_pack("{sO ss* so*}", "url", shown, "host", name, "denied",
				  verdict == -FETCH_DENIED ? json_true() : NULL));
	store_commit(store, false);
}

/* This process has no terminal. These settings keep its programs from finding the agent's. */
static char **transport_environment(const struct git_repo *repo)
{
	const struct git_call call = {
		.env = GIT_ARGS("GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never",
				"GIT_PROTOCOL=version=2", "LANGUAGE=en"),
	};
	char **env = g_environ_unsetenv(git_environment(repo, &call), "GPG_TTY");

	return gitconfig_export(env, "protocol.version", "2");
}

/* Only OpenSSH is known to take -o. Without it, the server speaks the older protocol. */
static void add_ssh(GStrvBuilder *words, const struct remote_url *url, char **env)
{
	g_autofree char *command = remote_ssh_command(env);
	g_autofree char *script = g_strconcat(command, " \"$@\"", NULL);
	g_autofree char *path = g_shell_quote(url->path);
	g_autofree char *service = g_strconcat("git-upload-pack ", path, NULL);

	g_strv_builder_add_many(words, "sh", "-c", script, "ssh", NULL);
	if (g_regex_match_simple("^(\\S*/)?'?ssh(\\.exe)?'?(\\s|$)", command, G_REGEX_RAW, 0))
		g_strv_builder_add_many(words, "-o", "SendEnv=GIT_PROTOCOL", NULL);
	if (*url->port)
		g_strv_builder_add_many(words, "-p", url->port, NULL);
	g_strv_builder_add_many(words, url->login, service, NULL);
}

static char **transport_arguments(const struct remote *remote, char **env)
{
	const struct remote_url *url = remote->url;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *helper = g_strconcat("remote-", url->scheme, NULL);

	if (strcmp(url->scheme, "ssh") == 0)
		add_ssh(words, url, env);
	else
		g_strv_builder_add_many(words, "git", helper, remote->name ?: url->text, url->text,
					NULL);
	return g_strv_builder_end(words);
}

struct handover {
	int socket; /* to the transport */
	bool is_helper;
};

/*
 * git's HTTP helper could also push. Once it has agreed to FETCH_CONNECT, it reads no further
 * command, so only then does the sandbox get the socket.
 */
static void *hand_over(void *data)
{
	const struct handover handover = *(struct handover *)data;
	scoped_fd socket = handover.socket;
	char reply = '\n';

	g_free(data);
	if (handover.is_helper && (write_all(socket, FETCH_CONNECT, strlen(FETCH_CONNECT)) < 0 ||
				   read_all(socket, &reply, 1) != 1))
		return NULL;
	descriptor_send(VERB_CONNECTION_FD, reply == '\n' ? socket : -FETCH_OLD_SERVER);
	return NULL;
}

/* Ends the transport when the sandbox's git has gone. The process group is this process's own. */
static void *end_with_client(void *unused)
{
	read_all(VERB_CONNECTION_FD, &(char){ 0 }, 1);
	kill(-getpid(), SIGTERM);
	return unused;
}

static int cause_of_failure(GBytes *errors)
{
	static const struct {
		const char *expression;
		int code;
	} causes[] = {
		{ "host key verification|certificate (problem|verification failed|subject name)",
		  FETCH_UNTRUSTED },
		{ "permission denied|authentication failed|could not read (username|password)|"
		  "error: 40[13]",
		  FETCH_NO_LOGIN },
		{ "could not resolve|connection refused|timed out|unreachable|failed to connect",
		  FETCH_UNREACHABLE },
		{ "not found|does not appear to be a git repo", FETCH_NO_REPOSITORY },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		if (g_regex_match_simple(causes[i].expression, g_bytes_get_data(errors, NULL) ?: "",
					 G_REGEX_RAW | G_REGEX_CASELESS, 0))
			return -causes[i].code;
	return -EIO;
}

static int run_transport(const struct remote *remote)
{
	g_auto(GStrv) env = transport_environment(remote->repo);
	g_auto(GStrv) argv = transport_arguments(remote, env);
	scoped_result result = { 0 };
	pthread_t thread;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return -EIO;

	scoped_fd socket = pair[0];
	const struct handover handover = { pair[1], strcmp(remote->url->scheme, "ssh") != 0 };
	const struct spawn spawn = { (const char *const *)argv, (const char *const *)env,
				     remote->repo->top, .input_fd = socket, .output_fd = socket };

	if (thread_start(NULL, end_with_client, NULL) < 0 ||
	    thread_start(&thread, hand_over, g_memdup2(&handover, sizeof(handover))) < 0)
		return -EIO;

	int status = spawn_run(&spawn, &result, NULL);

	/* A program that the transport has left running may still have the socket. */
	shutdown(socket, SHUT_RDWR);
	pthread_join(thread, NULL);
	return status < 0 ? -EIO : status ? cause_of_failure(result.errors) : 0;
}

int ws_fetch_serve(const char *const *words)
{
	g_autoptr(GBytes) address = NULL;

	if (g_strv_length((char **)words) < 4 || ws_is_in_sandbox() ||
	    fcntl(VERB_CONNECTION_FD, F_SETFD, FD_CLOEXEC) < 0 ||
	    read_to_end(STDIN_FILENO, INSIDE_MESSAGE_MAX, &address) < 0)
		return -EINVAL;
	/* Unlike a verb, a fetch may take any time. */
	alarm(0);

	const char *text = g_bytes_get_data(address, NULL) ?: "";
	scoped(git_repo) repo = git_repo_find(words[0]);
	scoped(remote) remote = repo ? remote_find(repo, text) : NULL;
	scoped(remote_url) asked = remote_address_parse(text);
	int rc = !remote ? -FETCH_UNLISTED : is_denied(remote->url, words + 4) ? -FETCH_DENIED : 0;

	if (remote || asked)
		log_fetch(words, remote ? remote->url : asked, rc);
	if (rc == 0)
		rc = run_transport(remote);
	return rc < 0 ? descriptor_send(VERB_CONNECTION_FD, rc) : 0;
}
