/*
 * cowfs-secrets puts secrets into a sandbox's requests. It is a program of its own, so that other
 * runs need not load OpenSSL, and so that the sandbox's TLS never reaches the supervisor.
 */

#include "secrets.h"

#include "base/thread.h"

#include <jansson.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* The rules point into list. */
static GArray *parse_rules(json_t *list, struct swap_counts *counts)
{
	GArray *rules = g_array_new(FALSE, FALSE, sizeof(struct swap_rule));

	for (size_t i = 0; i < MIN(json_array_size(list), SECRETS_RULES_MAX); i++) {
		struct swap_rule rule = { .counts = &counts[i] };
		const char *host;
		int read_only;

		if (json_unpack(json_array_get(list, i), SECRETS_RULE_FORMAT, "host", &host, "name",
				&rule.name, "value", &rule.value, "longer", &rule.placeholders[0],
				"shorter", &rule.placeholders[1], "headers", &rule.headers,
				"read_only", &read_only) < 0 ||
		    host_parse(&rule.host, host, NULL) < 0)
			continue;
		rule.read_only = read_only;
		g_array_append_val(rules, rule);
	}
	return rules;
}

static void handed_free(struct handed *handed)
{
	for (int i = 0; i < HANDED_COUNT; i++)
		close_fd(&handed->fds[i]);
	g_string_free(handed->early, TRUE);
	g_ptr_array_unref(handed->rules);
	g_free(handed);
}

static void *serve(void *handed)
{
	handed_relay(handed);
	handed_free(handed);
	return NULL;
}

/* Returns the next connection, or NULL at the run's end. A descriptor that did not fit is -1. */
static struct handed *receive(const GArray *rules)
{
	static char early[HANDED_BYTES_MAX];
	struct handed handed = { .fds = { -1, -1, -1 } };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(handed.fds))];
	struct iovec parts[] = { { &handed.host, sizeof(handed.host) }, { early, sizeof(early) } };
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = G_N_ELEMENTS(parts),
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(SECRETS_CONTROL, &message, 0));

	if (size < (ssize_t)sizeof(handed.host))
		return NULL;

	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	if (rights)
		memcpy(handed.fds, CMSG_DATA(rights),
		       MIN(rights->cmsg_len - CMSG_LEN(0), sizeof(handed.fds)));
	handed.early = g_string_new_len(early, size - (ssize_t)sizeof(handed.host));
	handed.rules = g_ptr_array_new();
	for (guint i = 0; i < rules->len; i++) {
		struct swap_rule *rule = &g_array_index(rules, struct swap_rule, i);

		if (swap_host_matches(&rule->host, &handed.host))
			g_ptr_array_add(handed.rules, rule);
	}
	return g_memdup2(&handed, sizeof(handed));
}

static void set_limits(void)
{
	struct rlimit files;

	/* A core file would hold the values. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	signal(SIGPIPE, SIG_IGN);
}

int main(int argc, char **argv)
{
	struct swap_counts *counts = mmap(NULL, SECRETS_RULES_MAX * sizeof(*counts),
					  PROT_READ | PROT_WRITE, MAP_SHARED, SECRETS_COUNTS, 0);

	if (argc < 1 || counts == MAP_FAILED) {
		fputs("cowfs-secrets: only cowfs starts this program\n", stderr);
		return 2;
	}
	set_limits();

	const GArray *rules = parse_rules(json_loadf(stdin, 0, NULL), counts);
	const char *authority = tls_start(rules, argv + 1);

	if (!authority || send_text(SECRETS_CONTROL, authority) < 0)
		_exit(1);
	for (struct handed *handed; (handed = receive(rules));)
		if (handed->fds[HANDED_DONE] < 0 || !handed->rules->len ||
		    thread_start(NULL, serve, handed) < 0)
			handed_free(handed);

	/* exit() would tear OpenSSL down under the threads that still use it. */
	_exit(0);
}
