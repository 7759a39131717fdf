#include "net/ssh_agent.h"

#include "base/io.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/thread.h"
#include "session/control.h"
#include "session/question.h"
#include "store/log.h"

#include <sys/socket.h>

#define CLIENTS_MAX 64
#define OPEN_QUESTIONS_MAX 4
#define LOGGED_REFUSALS_MAX 200
#define COMMENT_CHARACTERS 60
#define TIMEOUT_STATUS 124 /* of timeout(1) */

/* Reference-counted, because a connection may outlast the run. */
struct ssh_agent {
	char *real, *dir; /* the user's socket, and the workspace's directory */
	GArray *hosts;
	int listener;
	pthread_t acceptor;
	int clients, questions; /* atomic counts of the open ones */

	pthread_mutex_t askpass_lock; /* held while its window is open */

	pthread_mutex_t log_lock; /* guards the rest */
	struct store *store;      /* NULL once the agent has stopped */
	unsigned refusals, unasked;
};

/* A connection from the sandbox, with one of its own to the user's agent. */
struct ssh_client {
	struct ssh_agent *agent;
	int fd, real;
	GBytes *binding;  /* the message that named its session, or NULL */
	bool is_verified; /* the user's agent has checked the server's signature in that */
};

static struct ssh_bytes bytes_of(GBytes *message)
{
	struct ssh_bytes bytes = { 0 };

	if (message)
		bytes.data = g_bytes_get_data(message, &bytes.size);
	return bytes;
}

/* NULL at the end of the input, or for a message that is empty or too large. */
static GBytes *receive_message(int fd)
{
	uint32_t size = 0;

	if (read_all(fd, &size, sizeof(size)) != sizeof(size))
		return NULL;
	size = GUINT32_FROM_BE(size);
	if (size == 0 || size > SSH_MESSAGE_BYTES_MAX)
		return NULL;

	g_autofree void *data = g_malloc(size);
	return read_all(fd, data, size) == size ? g_bytes_new_take(g_steal_pointer(&data), size)
						: NULL;
}

static bool send_message(int fd, struct ssh_bytes message)
{
	uint32_t size = GUINT32_TO_BE(message.size);

	/* These threads block SIGPIPE. */
	return write_all(fd, &size, sizeof(size)) == 0 &&
	       write_all(fd, message.data, message.size) == 0;
}

/* Returns the answer of the user's agent, or NULL. */
static GBytes *pass_on(const struct ssh_client *client, struct ssh_bytes message)
{
	return send_message(client->real, message) ? receive_message(client->real) : NULL;
}

/* The key's comment and fingerprint as a new string; NULL if the user's agent does not list it. */
static char *describe_key(const struct ssh_client *client, struct ssh_bytes key)
{
	g_autoptr(GBytes) list =
		pass_on(client, (struct ssh_bytes){ &(const uint8_t){ SSH_AGENT_LIST }, 1 });
	const struct ssh_bytes comment = ssh_key_comment(bytes_of(list), key);
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];

	if (!comment.data)
		return NULL;
	g_checksum_update(checksum, key.data, (gssize)key.size);
	g_checksum_get_digest(checksum, digest, &(gsize){ sizeof(digest) });

	g_autofree char *print = g_base64_encode(digest, sizeof(digest));
	g_autofree char *valid =
		g_utf8_make_valid((const char *)comment.data, (gssize)comment.size);
	g_autofree char *shown = text_abridge(valid, COMMENT_CHARACTERS);
	return g_strdup_printf("%s%s(SHA256:%.*s)", shown, *shown ? " " : "",
			       (int)strcspn(print, "="), print);
}

/* The names of the hosts that have this key, as a new string; NULL if none has. */
static char *describe_server(const struct ssh_agent *agent, struct ssh_bytes key)
{
	g_autoptr(GString) names = g_string_new(NULL);
	g_autoptr(GHashTable) seen = owning_table(NULL);

	for (guint i = 0; i < agent->hosts->len; i++) {
		const struct ssh_host *host = &g_array_index(agent->hosts, struct ssh_host, i);
		g_autofree char *name = ssh_host_describe(host);

		if (ssh_host_has_key(host, key) && g_hash_table_add(seen, g_strdup(name)))
			g_string_append_printf(names, "%s%s", names->len ? " or " : "", name);
	}
	return names->len ? g_strdup(names->str) : NULL;
}

/* Only ssh checks a certificate, so its server stays unverified here. */
static bool may_be_certified(const struct ssh_agent *agent, struct ssh_bytes key)
{
	for (guint i = 0; i < agent->hosts->len; i++)
		if (g_array_index(agent->hosts, struct ssh_host, i).has_authority)
			return ssh_key_is_certificate(key);
	return false;
}

/* The sandbox chose the name, so it gets no space, quote or markup. */
static char *escape_name(struct ssh_bytes name)
{
	return g_uri_escape_bytes(name.data ?: (const uint8_t *)"", name.size, "@+");
}

/* Appends what a login does. Returns why it is refused without a question, or NULL. */
static const char *describe_login(GString *text, const struct ssh_client *client,
				  const struct ssh_request *login)
{
	const struct ssh_request bound = ssh_request_parse(bytes_of(client->binding));
	const struct ssh_bytes key = login->host_key.data ? login->host_key : bound.host_key;
	g_autofree char *server = describe_server(client->agent, key);
	g_autofree char *user = escape_name(login->name);

	/* A signature that covers the host key is good at that server alone. */
	bool is_verified = server && (client->is_verified || login->host_key.data);

	g_string_append_printf(text, "log in as '%s' to %s", user,
			       is_verified ? server : "AN UNVERIFIED HOST");
	if (client->binding && (!ssh_bytes_equal(login->session, bound.session) ||
				!ssh_bytes_equal(key, bound.host_key)))
		return "it is not for the session that ssh named";
	if (key.data && !server && !may_be_certified(client->agent, key))
		return "known_hosts does not list the server's key for a host of --ssh";
	return NULL;
}

/* The same for any signature. */
static const char *describe_request(GString *text, const struct ssh_client *client,
				    const struct ssh_request *request)
{
	g_autofree char *key = describe_key(client, request->key);
	g_autofree char *name = escape_name(request->name);
	const char *why = client->binding ? "it is not a login" : NULL;

	if (request->kind == SSH_REQUEST_LOGIN)
		why = describe_login(text, client, request);
	else if (request->kind == SSH_REQUEST_SIGN_OTHER)
		g_string_append(text, "sign UNKNOWN DATA, for no host,");
	else if (strcmp(name, "git") == 0)
		g_string_append(text, "sign a git commit or tag, for no host,");
	else
		g_string_append_printf(text, "sign a file in the namespace '%s', for no host,",
				       name);
	g_string_append_printf(text, " with key %s", key ?: "(unknown)");
	return key ? why : "your agent does not offer that key";
}

/* It gets a session of its own, so it cannot ask on the terminal of the sandbox. */
static enum answer ask_through_askpass(struct ssh_agent *agent, const char *request)
{
	g_autofree char *program = g_find_program_in_path(g_getenv("SSH_ASKPASS") ?: "");
	g_autofree char *prompt = g_strdup_printf("cowfs: let the sandbox %s?", request);
	g_auto(GStrv) env =
		g_environ_setenv(g_get_environ(), "SSH_ASKPASS_PROMPT", "confirm", true);
	const char *const argv[] = {
		"setsid", "--wait", "timeout", "--kill-after=1", G_STRINGIFY(QUESTION_SECONDS),
		program,  prompt,   NULL
	};
	const struct spawn spawn = { .argv = argv, .env = (const char *const *)env, .cwd = "/" };
	scoped_result result = { 0 };

	if (!program || g_strcmp0(g_getenv("SSH_ASKPASS_REQUIRE"), "never") == 0)
		return ANSWER_NOBODY;

	HOLDING(&agent->askpass_lock);
	int status = spawn_run(&spawn, &result, NULL);
	if (status != 0)
		return status < 0                 ? ANSWER_NOBODY
		       : status == TIMEOUT_STATUS ? ANSWER_NONE
						  : ANSWER_NO;

	/* As for ssh-agent, a program that asks for text agrees with none, or with "yes". */
	g_autofree char *said = g_strstrip(g_strdup(g_bytes_get_data(result.output, NULL) ?: ""));
	return !*said || g_ascii_strcasecmp(said, "yes") == 0 ? ANSWER_YES : ANSWER_NO;
}

/* Returns why the user has not allowed it, or NULL. */
static const char *confirm(struct ssh_agent *agent, const char *request)
{
	static const char *const reasons[] = {
		[ANSWER_NOBODY] = "there was nobody to ask",
		[ANSWER_NONE] = "no answer came",
		[ANSWER_NO] = "you said no",
		[ANSWER_YES] = NULL,
	};
	bool has_room = g_atomic_int_add(&agent->questions, 1) < OPEN_QUESTIONS_MAX;
	enum answer answer =
		has_room ? question_ask(agent->dir, QUESTION_SIGNATURE, request, "") : ANSWER_NONE;

	if (answer == ANSWER_NOBODY)
		answer = ask_through_askpass(agent, request);
	g_atomic_int_add(&agent->questions, -1);

	HOLDING(&agent->log_lock);
	agent->unasked += answer == ANSWER_NOBODY;
	return has_room ? reasons[answer] : "too many questions were open";
}

static void log_signature(struct ssh_agent *agent, const char *request, const char *why)
{
	HOLDING(&agent->log_lock);

	if (agent->store && (!why || agent->refusals++ < LOGGED_REFUSALS_MAX))
		log_add(agent->store, "signature", 0,
			json_pack("{so ss*}", "request", text_to_json(request), "refused", why));
}

static bool may_sign(const struct ssh_client *client, const struct ssh_request *request)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *why = describe_request(text, client, request);

	why = why ?: confirm(client->agent, text->str);
	log_signature(client->agent, text->str, why);
	return !why;
}

static GBytes *bind_session(struct ssh_client *client, GBytes *message)
{
	GBytes *answer = pass_on(client, bytes_of(message));

	client->binding = g_bytes_ref(message);
	client->is_verified = answer && *bytes_of(answer).data == SSH_AGENT_SUCCESS;
	return answer;
}

/* Returns false to end the connection. */
static bool serve_message(struct ssh_client *client, GBytes *message)
{
	const struct ssh_request request = ssh_request_parse(bytes_of(message));
	const struct ssh_bytes failure = { &(const uint8_t){ SSH_AGENT_FAILURE }, 1 };
	g_autoptr(GBytes) answer = NULL;

	/* ssh goes on after a refused binding, so only this keeps a server from the agent. */
	if (request.kind == SSH_REQUEST_FORWARD)
		return false;
	if (request.kind == SSH_REQUEST_BIND && !client->binding)
		answer = bind_session(client, message);
	else if (request.kind == SSH_REQUEST_LIST ||
		 (request.key.data && may_sign(client, &request)))
		answer = pass_on(client, bytes_of(message));
	return send_message(client->fd, answer ? bytes_of(answer) : failure);
}

static void agent_clear(void *data)
{
	struct ssh_agent *agent = data;

	g_free(agent->real);
	g_free(agent->dir);
	g_array_unref(agent->hosts);
	close_fd(&agent->listener);
	g_clear_pointer(&agent->store, store_close);
	pthread_mutex_destroy(&agent->askpass_lock);
	pthread_mutex_destroy(&agent->log_lock);
}

static void client_free(struct ssh_client *client)
{
	close_fd(&client->fd);
	close_fd(&client->real);
	g_bytes_unref(client->binding);
	g_atomic_int_add(&client->agent->clients, -1);
	g_atomic_rc_box_release_full(client->agent, agent_clear);
	g_free(client);
}

static void *serve_client(void *context)
{
	struct ssh_client *client = context;

	client->real = ssh_agent_connect(client->agent->real);
	for (bool goes_on = client->real >= 0; goes_on;) {
		g_autoptr(GBytes) message = receive_message(client->fd);

		goes_on = message && serve_message(client, message);
	}
	client_free(client);
	return NULL;
}

static void *accept_clients(void *context)
{
	struct ssh_agent *agent = context;

	for (;;) {
		int fd = accept4(agent->listener, NULL, NULL, SOCK_CLOEXEC);

		/* A socket that was shut down gives EINVAL. */
		if (fd < 0 && errno == EINVAL)
			return NULL;
		if (fd < 0) {
			g_usleep(G_USEC_PER_SEC / 10);
			continue;
		}

		struct ssh_client *client = g_new(struct ssh_client, 1);
		*client = (struct ssh_client){ g_atomic_rc_box_acquire(agent), fd, .real = -1 };
		if (g_atomic_int_add(&agent->clients, 1) >= CLIENTS_MAX ||
		    thread_start(NULL, serve_client, client) < 0)
			client_free(client);
	}
}

int ssh_agent_connect(const char *path)
{
	g_autofree char *resolved = path_resolve(path);

	return control_open(resolved, false);
}

int ssh_agent_start(struct ssh_agent **out, const char *path, const char *real, GArray *hosts,
		    struct store *store, struct ws_error *err)
{
	struct ssh_agent *agent = g_atomic_rc_box_new0(struct ssh_agent);

	agent->real = g_strdup(real);
	agent->dir = g_strdup(store_dir(store));
	agent->hosts = g_array_ref(hosts);
	agent->listener = control_open(path, true);
	pthread_mutex_init(&agent->askpass_lock, NULL);
	pthread_mutex_init(&agent->log_lock, NULL);

	int rc = agent->listener < 0 ? ws_fail(err, agent->listener, "cannot listen at '%s'", path)
				     : store_reopen(&agent->store, store, err);
	if (rc == 0 && (rc = thread_start(&agent->acceptor, accept_clients, agent)) < 0)
		ws_fail(err, rc, "cannot start a thread");
	if (rc < 0)
		g_atomic_rc_box_release_full(agent, agent_clear);
	else
		*out = agent;
	return rc;
}

unsigned ssh_agent_stop(struct ssh_agent *agent)
{
	shutdown(agent->listener, SHUT_RDWR);
	pthread_join(agent->acceptor, NULL);
	mutex_lock(&agent->log_lock);
	g_clear_pointer(&agent->store, store_close);

	unsigned unasked = agent->unasked;
	mutex_unlock(&agent->log_lock);
	g_atomic_rc_box_release_full(agent, agent_clear);
	return unasked;
}
