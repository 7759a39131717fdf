#include "ops/ssh.h"

#include "net/ssh_agent.h"
#include "ops/run.h"
#include "sandbox/wire.h"

#define SYSTEM_CONFIG "/etc/ssh/ssh_config"
#define KNOWN_HOSTS "known_hosts" /* in SANDBOX_DIR */

struct ssh_access {
	const struct ws_workspace *ws;
	GArray *hosts; /* struct ssh_host */
	char *proxy;   /* its URL inside, or NULL */
	char *socket;
	struct ssh_agent *agent; /* NULL if the user has none */
};

static const struct ssh_host *host_at(const struct ssh_access *ssh, guint index)
{
	return &g_array_index(ssh->hosts, struct ssh_host, index);
}

static int add_host(struct ssh_access *ssh, const char *text, struct net *net, struct ws_error *err)
{
	struct ssh_host host;
	int rc = ssh_host_load(&host, text, ssh->ws->places.home, err);

	g_array_append_val(ssh->hosts, host);
	if (rc < 0)
		return rc;
	net_allow(net, &host.server);
	if (!host.keys->len && !host.has_authority)
		ws_warn(ssh->ws, "Connect to it once with ssh, outside, and start the run again.",
			"ssh cannot log in to %s: its key is not in your known_hosts", text);
	return 0;
}

/* The socket of the user's agent, or NULL. */
static const char *find_agent(const struct ssh_access *ssh)
{
	const char *variable = g_getenv("SSH_AUTH_SOCK");

	for (guint i = 0; i < ssh->hosts->len; i++)
		if (host_at(ssh, i)->agent)
			return host_at(ssh, i)->agent;
	return variable && *variable == '/' ? variable : NULL;
}

/* A line in the config must not stop every run on a day without an agent, so it only warns. */
static int start_agent(struct ssh_access *ssh, bool is_required, struct ws_error *err)
{
	static const char hint[] = "Start ssh-agent, and give it your key with ssh-add.";
	const char *real = find_agent(ssh);
	scoped_fd probe = real ? ssh_agent_connect(real) : -ENOENT;
	struct ws_error cause = { 0 };

	if (probe >= 0) {
		ssh->socket = g_strdup_printf("%s/ssh.%d", ssh->ws->dir, getpid());
		return ssh_agent_start(&ssh->agent, ssh->socket, real, ssh->hosts, ssh->ws->store,
				       err);
	}
	if (real)
		ws_fail(&cause, probe, "--ssh cannot reach your SSH agent at '%s'", real);
	else
		ws_refuse(&cause, probe, "--ssh needs an SSH agent, and SSH_AUTH_SOCK names none");
	if (!is_required) {
		ws_warn(ssh->ws, hint, "%s", cause.message);
		return 0;
	}
	ws_refuse(err, probe, "%s", cause.message);
	ws_hint(err, "%s", hint);
	return probe;
}

int ssh_access_open(struct ssh_access **out, const struct ws_workspace *ws,
		    const struct policy *policy, struct net *net, struct ws_error *err)
{
	const struct setting *strongest = policy_setting(policy, OPTION_SSH);

	if (!strongest || policy_net(policy) == NET_NONE)
		return 0;

	g_autoptr(GPtrArray) settings = policy_settings(policy, OPTION_SSH);
	g_auto(GStrv) variables = net_environment(net, g_new0(char *, 1));
	struct ssh_access *ssh = g_new(struct ssh_access, 1);
	int rc = 0;

	*ssh = (struct ssh_access){
		.ws = ws,
		.hosts = owning_array(sizeof(struct ssh_host), ssh_host_clear),
		.proxy = g_strdup(g_environ_getenv(variables, "https_proxy")),
	};

	/* ssh takes the first value that it finds, so the strongest comes first. */
	for (guint i = settings->len; rc == 0 && i-- > 0;)
		rc = add_host(ssh, ((const struct setting *)settings->pdata[i])->value, net, err);
	if (rc == 0)
		rc = start_agent(ssh, strongest->rank == RANK_COMMAND_LINE, err);
	if (rc < 0)
		ssh_access_close(ssh);
	else
		*out = ssh;
	return rc;
}

static void append_host(GString *config, const struct ssh_host *host)
{
	g_string_append_printf(config, "Host %s\n\tHostName %s\n\tPort %d\n", host->named.name,
			       host->server.name, host->server.port);
	if (host->user)
		g_string_append_printf(config, "\tUser \"%s\"\n", host->user);
	if (host->key_alias)
		g_string_append_printf(config, "\tHostKeyAlias \"%s\"\n", host->key_alias);
}

char **ssh_access_furnish(const struct ssh_access *ssh, GHashTable *files, char **env)
{
	GString *config = g_string_new(NULL), *known = g_string_new(NULL);
	g_autofree char *system = NULL;

	for (guint i = 0; i < ssh->hosts->len; i++) {
		append_host(config, host_at(ssh, i));
		g_string_append(known, host_at(ssh, i)->known_lines->str);
	}
	g_string_append(config, "Host *\n"
				"\tGlobalKnownHostsFile " SANDBOX_DIR "/" KNOWN_HOSTS "\n"
				"\tStrictHostKeyChecking yes\n"
				"\tUpdateHostKeys no\n");
	if (ssh->proxy)
		g_string_append_printf(config,
				       "\tProxyCommand " SANDBOX_PROGRAM " " WS_CONNECT
				       " %s '%%h' %%p\n\tProxyUseFdpass yes\n",
				       ssh->proxy);
	if (g_file_get_contents(SYSTEM_CONFIG, &system, NULL, NULL))
		g_string_append(config, system);
	g_hash_table_insert(files, g_strdup(SYSTEM_CONFIG), g_string_free(config, false));
	g_hash_table_insert(files, g_strdup(KNOWN_HOSTS), g_string_free(known, false));
	return ssh->agent ? g_environ_setenv(env, "SSH_AUTH_SOCK", SANDBOX_SSH_AGENT, true) : env;
}

const char *ssh_access_socket(const struct ssh_access *ssh)
{
	return ssh ? ssh->socket : NULL;
}

void ssh_access_close(struct ssh_access *ssh)
{
	unsigned unasked = ssh->agent ? ssh_agent_stop(ssh->agent) : 0;

	if (unasked)
		ws_warn(ssh->ws, "Keep 'cowfs watch' open in another terminal, or set SSH_ASKPASS.",
			"refused %u SSH signature%s: there was nobody to ask", unasked,
			unasked == 1 ? "" : "s");
	if (ssh->socket)
		unlink(ssh->socket);
	g_free(ssh->socket);
	g_free(ssh->proxy);
	g_array_unref(ssh->hosts);
	g_free(ssh);
}
