#include "net/secrets.h"

#include "base/io.h"
#include "base/spawn.h"
#include "base/thread.h"
#include "git/config.h"
#include "net/acl.h"
#include "net/swap.h"
#include "net/trust.h"
#include "policy/masks.h"
#include "policy/placeholder.h"
#include "store/log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define PROGRAM "cowfs-secrets"
#define COUNTS_SIZE (SECRETS_RULES_MAX * sizeof(struct swap_counts))
#define AUTHORITY_BYTES_MAX (128 * 1024)
#define LOG_INTERVAL_MS 2000

/* One secret at one host, as the log has it. */
struct logged_rule {
	char *name;
	struct host host;
	int64_t event;
	struct swap_counts counts;
};

struct secrets {
	int references;
	GArray *rules;
	struct swap_counts *counts; /* shared with cowfs-secrets; or NULL */
	int control;
	GPid pid;

	pthread_mutex_t lock; /* guards the rules' events and counts, and what follows */
	bool has_logged_failure;
	struct store *store; /* NULL once logging has stopped */
};

bool secret_is_overridden(const struct policy *policy, const struct secret *secret)
{
	const struct setting *env = env_setting_for(policy, secret->name);

	return env && env->rank >= secret->rank && !strpbrk(env->value, "*?");
}

int secrets_check(const struct policy *policy, struct ws_error *err)
{
	const GPtrArray *named = policy_secrets(policy);
	const struct setting *net = policy_setting(policy, OPTION_NET);
	enum net_mode mode = policy_net(policy);

	for (guint i = 0; i < named->len; i++) {
		const struct secret *secret = named->pdata[i];

		if (secret_is_overridden(policy, secret)) {
			if (env_setting_for(policy, secret->name)->rank > secret->rank)
				continue;
			ws_refuse(err, EINVAL, "%s is given to both --secret and --env",
				  secret->name);
			ws_hint(err,
				"Leave out --env: the variable gets a placeholder without it.");
			return -EINVAL;
		}
		if (mode == NET_HOST || (mode == NET_NONE && net->rank <= secret->rank)) {
			ws_refuse(err, EINVAL, "cannot use the secret %s with --net %s",
				  secret->name, net->value);
			ws_hint(err, "Only the filtered network's proxy can put the value in. To "
				     "pass the real value, use --env.");
			return -EINVAL;
		}
	}
	return 0;
}

/* Sets the variable, and replaces copies of the value in those that the user did not pass. */
static void put_placeholder(struct profile_run *run, const char *name, const char *value,
			    const char *placeholder)
{
	for (char **entry = run->env; *entry && strlen(value) >= PLACEHOLDER_MIN; entry++) {
		g_autofree char *other = g_strndup(*entry, strcspn(*entry, "="));

		if (!strstr(*entry, value) || env_setting_for(run->policy, other))
			continue;

		GString *text = g_string_new(*entry);

		g_string_replace(text, value, placeholder, 0);
		g_free(*entry);
		*entry = g_string_free(text, FALSE);
	}
	run->env = g_environ_setenv(run->env, name, placeholder, TRUE);
}

/* git reads no variable by itself. The empty helper keeps the user's from storing the placeholder.
 */
static void offer_to_git(struct profile_run *run, const struct host *host)
{
	g_autofree char *authority = host_format(host);
	g_autofree char *key = g_strdup_printf("credential.https://%s.helper", authority);

	run->env = gitconfig_export(run->env, key, "");
	run->env = gitconfig_export(
		run->env, key,
		"!printf 'username=x-access-token\\npassword=%s\\n' \"$GH_TOKEN\" #");
}

static char *list_headers(const struct secret *secret, bool is_profile_key)
{
	/* Azure's gateways take a key in api-key. */
	if (!secret->headers->len)
		return g_strconcat(SWAP_USUAL_HEADERS, is_profile_key ? "api-key " : "", NULL);

	GString *list = g_string_new(" ");

	for (guint i = 0; i < secret->headers->len; i++)
		g_string_append_printf(list, "%s ", (char *)secret->headers->pdata[i]);
	return g_string_free(list, FALSE);
}

static void add_rules(struct secrets *secrets, json_t *rules, struct profile_run *run,
		      const struct secret *secret, const char *value, bool is_profile_key)
{
	g_autofree char *placeholder = placeholder_make(secret->name, value);
	g_autofree char *in_file = masked_value(run->policy, secret->name);
	g_autofree char *masked = placeholder_make(secret->name, in_file ?: value);
	g_autofree char *headers = list_headers(secret, is_profile_key);

	for (guint i = 0; i < secret->hosts->len; i++) {
		struct logged_rule rule = { g_strdup(secret->name),
					    .host = g_array_index(secret->hosts, struct host, i) };
		g_autofree char *host = host_format(&rule.host);
		bool is_longer = strlen(masked) > strlen(placeholder);

		/* The longer placeholder goes first, since it may start with the shorter. */
		g_array_append_val(secrets->rules, rule);
		json_array_append_new(rules, json_pack(SECRETS_RULE_FORMAT, "host", host, "name",
						       secret->name, "value", value, "longer",
						       is_longer ? masked : placeholder, "shorter",
						       is_longer ? placeholder : masked, "headers",
						       headers, "read_only", secret->read_only));
		if (!is_profile_key && !strcmp(secret->name, "GH_TOKEN"))
			offer_to_git(run, &rule.host);
	}
	put_placeholder(run, secret->name, value, placeholder);
}

static int add_all_rules(struct secrets *secrets, json_t *rules, struct profile_run *run,
			 const GArray *keys, struct ws_error *err)
{
	const GPtrArray *named = policy_secrets(run->policy);

	for (guint i = 0; i < keys->len; i++) {
		const struct profile_key *key = &g_array_index(keys, struct profile_key, i);

		if (!key->why_real)
			add_rules(secrets, rules, run, key->secret, key->value, true);
	}
	for (guint i = 0; i < named->len; i++) {
		g_autofree char *value = NULL;

		if (secret_is_overridden(run->policy, named->pdata[i]))
			continue;

		int rc = secret_read(named->pdata[i], run->policy, &value, err);
		if (rc < 0)
			return rc;
		add_rules(secrets, rules, run, named->pdata[i], value, false);
	}

	/* A key that must be real stays so, even if it is a copy of a secret. */
	for (guint i = 0; i < keys->len; i++) {
		const struct profile_key *key = &g_array_index(keys, struct profile_key, i);

		if (key->why_real)
			run->env = g_environ_setenv(run->env, key->secret->name, key->value, TRUE);
	}
	if (secrets->rules->len > SECRETS_RULES_MAX)
		return ws_refuse(err, E2BIG, "a run's secrets have at most %d hosts in all",
				 SECRETS_RULES_MAX);
	return 0;
}

/* The terminal's signals are for the command. */
static void leave_session(void *context)
{
	(void)context;
	setsid();
}

/* With a profile's key, servers are trusted as the agent would. No .cowfs can set a variable. */
static GPtrArray *program_arguments(const char *program, const struct profile_run *run,
				    const GArray *keys)
{
	static const char *const variables[] = { "SSL_CERT_FILE",      "SSL_CERT_DIR",
						 "CURL_CA_BUNDLE",     "NODE_EXTRA_CA_CERTS",
						 "REQUESTS_CA_BUNDLE", "CODEX_CA_CERTIFICATE" };
	GPtrArray *argv = g_ptr_array_new();
	bool has_profile_key = false;

	for (guint i = 0; i < keys->len; i++)
		has_profile_key |= !g_array_index(keys, struct profile_key, i).why_real;
	g_ptr_array_add(argv, (char *)program);
	for (size_t i = 0; has_profile_key && i < G_N_ELEMENTS(variables); i++) {
		const char *path = g_environ_getenv(run->env, variables[i]) ?: getenv(variables[i]);

		if (path)
			g_ptr_array_add(argv, (char *)path);
	}
	g_ptr_array_add(argv, NULL);
	return argv;
}

static int start_program(struct secrets *secrets, const json_t *rules,
			 const struct profile_run *run, const GArray *keys, struct ws_error *err)
{
	g_autofree char *program = NULL;
	g_autoptr(GError) error = NULL;
	scoped_fd input = memfd_create("rules", MFD_CLOEXEC);
	scoped_fd counts = memfd_create("counts", MFD_CLOEXEC);
	int pair[2], rc = places_find_program(PROGRAM, &program, err);

	if (rc < 0)
		return rc;
	if (json_dumpfd(rules, input, 0) < 0 || lseek(input, 0, SEEK_SET) < 0 ||
	    ftruncate(counts, COUNTS_SIZE) < 0 ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return ws_fail(err, errno, "cannot start " PROGRAM);
	secrets->control = pair[0];

	scoped_fd theirs = pair[1];
	g_autoptr(GPtrArray) argv = program_arguments(program, run, keys);
	void *mapped = mmap(NULL, COUNTS_SIZE, PROT_READ, MAP_SHARED, counts, 0);

	if (mapped == MAP_FAILED)
		return ws_fail(err, errno, "cannot start " PROGRAM);
	secrets->counts = mapped;
	if (!g_spawn_async_with_pipes_and_fds(
		    NULL, (const char *const *)argv->pdata, NULL,
		    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, leave_session, NULL,
		    input, -1, -1, (int[]){ theirs, counts },
		    (int[]){ SECRETS_CONTROL, SECRETS_COUNTS }, 2, &secrets->pid, NULL, NULL, NULL,
		    &error))
		return ws_refuse(err, ECHILD, "cannot start " PROGRAM ": %s", error->message);
	return 0;
}

static int add_authority(const struct secrets *secrets, struct profile_run *run, const char *dir,
			 GHashTable *files, struct ws_error *err)
{
	g_autofree char *authority = g_malloc0(AUTHORITY_BYTES_MAX + 1);

	if (TEMP_FAILURE_RETRY(recv(secrets->control, authority, (size_t)AUTHORITY_BYTES_MAX, 0)) <=
	    0)
		return ws_refuse(err, ECHILD, PROGRAM " could not make the run's certificates");
	run->env = trust_add(run->env, authority, dir, files);
	return 0;
}

static void rule_clear(void *rule)
{
	g_free(((struct logged_rule *)rule)->name);
}

int secrets_open(struct secrets **out, struct profile_run *run, const GArray *keys,
		 struct store *store, const char *dir, GHashTable *files, struct ws_error *err)
{
	struct secrets *secrets = g_new0(struct secrets, 1);
	json_auto_t *rules = json_array();

	secrets->references = 1;
	secrets->control = -1;
	secrets->rules = owning_array(sizeof(struct logged_rule), rule_clear);
	pthread_mutex_init(&secrets->lock, NULL);

	int rc = add_all_rules(secrets, rules, run, keys, err);
	bool is_needed = secrets->rules->len && policy_net(run->policy) == NET_FILTERED;

	if (rc == 0 && is_needed)
		rc = start_program(secrets, rules, run, keys, err)
			     ?: store_reopen(&secrets->store, store, err)
			     ?: add_authority(secrets, run, dir, files, err);
	if (rc == 0 && is_needed)
		*out = secrets;
	else
		secrets_close(secrets);
	return rc;
}

struct secrets *secrets_ref(struct secrets *secrets)
{
	g_atomic_int_inc(&secrets->references);
	return secrets;
}

void secrets_unref(struct secrets *secrets)
{
	if (!g_atomic_int_dec_and_test(&secrets->references))
		return;
	if (secrets->counts)
		munmap(secrets->counts, COUNTS_SIZE);
	close_fd(&secrets->control);
	g_array_unref(secrets->rules);
	pthread_mutex_destroy(&secrets->lock);
	g_free(secrets);
}

static void log_counts(struct secrets *secrets)
{
	HOLDING(&secrets->lock);

	for (guint i = 0; secrets->store && i < secrets->rules->len; i++) {
		struct logged_rule *rule = &g_array_index(secrets->rules, struct logged_rule, i);
		const struct swap_counts now = { g_atomic_int_get(&secrets->counts[i].uses),
						 g_atomic_int_get(&secrets->counts[i].refusals) };

		if (now.uses == rule->counts.uses && now.refusals == rule->counts.refusals)
			continue;

		g_autofree char *host = acl_describe(&rule->host);
		json_t *detail = json_pack("{ss ss si si}", "name", rule->name, "host", host,
					   "uses", now.uses, "refusals", now.refusals);

		rule->counts = now;
		if (rule->event > 0)
			log_extend(secrets->store, rule->event, detail);
		else
			rule->event = log_add(secrets->store, "secret", 0, detail);
	}
}

void secrets_close(struct secrets *secrets)
{
	shutdown(secrets->control, SHUT_RDWR);
	if (secrets->pid)
		spawn_wait(secrets->pid);
	log_counts(secrets);
	mutex_lock(&secrets->lock);
	g_clear_pointer(&secrets->store, store_close);
	mutex_unlock(&secrets->lock);
	secrets_unref(secrets);
}

static const struct logged_rule *find_rule(const struct secrets *secrets, const struct host *host)
{
	for (guint i = 0; i < secrets->rules->len; i++) {
		const struct logged_rule *rule =
			&g_array_index(secrets->rules, struct logged_rule, i);

		if (swap_host_matches(&rule->host, host))
			return rule;
	}
	return NULL;
}

bool secrets_cover(const struct secrets *secrets, const struct host *host)
{
	return secrets && find_rule(secrets, host);
}

/* Once is enough, since every later connection fails in the same way. */
static void log_failure(struct secrets *secrets, const struct host *host, int code)
{
	const struct logged_rule *rule = find_rule(secrets, host);
	g_autofree char *name = acl_describe(host);
	g_autofree char *error = g_strconcat("cannot reach " PROGRAM ": ", g_strerror(code), NULL);
	HOLDING(&secrets->lock);

	if (!rule || !secrets->store || secrets->has_logged_failure)
		return;
	secrets->has_logged_failure = true;
	log_add(secrets->store, "secret", 0,
		json_pack("{ss ss si si ss}", "name", rule->name, "host", name, "uses", 0,
			  "refusals", 1, "error", error));
}

void secrets_relay(struct secrets *secrets, const struct host *host, const char *head,
		   struct socket_stream *client, struct socket_stream *server)
{
	int done[2];

	if (pipe2(done, O_CLOEXEC) < 0)
		return;

	scoped_fd reader = done[0];
	const int fds[HANDED_COUNT] = { client->fd, server->fd, done[1] };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))] = { 0 };
	struct iovec parts[] = { { (void *)host, sizeof(*host) },
				 { (void *)head, head ? strlen(head) : 0 },
				 { client->buffer + client->start, client->end - client->start } };
	const struct msghdr message = { .msg_iov = parts,
					.msg_iovlen = G_N_ELEMENTS(parts),
					.msg_control = control,
					.msg_controllen = sizeof(control) };
	struct cmsghdr *rights = (struct cmsghdr *)control;

	rights->cmsg_len = CMSG_LEN(sizeof(fds));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), fds, sizeof(fds));

	/* What an upstream proxy has passed on already, such as the greeting of an SSH server. */
	write_all(client->fd, server->buffer + server->start, server->end - server->start);
	if (TEMP_FAILURE_RETRY(sendmsg(secrets->control, &message, MSG_NOSIGNAL)) < 0)
		log_failure(secrets, host, errno);
	close(done[1]);
	close_fd(&client->fd);
	close_fd(&server->fd);

	/* While this thread waits, the connection counts towards the limit. */
	while (TEMP_FAILURE_RETRY(
		       poll(&(struct pollfd){ reader, POLLIN, 0 }, 1, LOG_INTERVAL_MS)) == 0)
		log_counts(secrets);
	log_counts(secrets);
}
