#include "net/acl.h"

#include "base/thread.h"
#include "net/address.h"
#include "net/asking.h"
#include "net/registries.h"
#include "net/secrets.h"
#include "policy/options.h"
#include "store/log.h"

GArray *host_rules_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct host_rule));
}

void host_rules_add(GArray *rules, const char *text, enum host_rule_kind kind)
{
	struct host_rule rule = { .kind = kind };

	if (host_parse(&rule.host, text, NULL) == 0)
		g_array_append_val(rules, rule);
}

static bool name_matches(const char *pattern, const char *name)
{
	if (pattern[0] == '*')
		return g_str_has_suffix(name, pattern + 1);
	return !strcmp(pattern, name) ||
	       (address_names_loopback(pattern) && address_names_loopback(name));
}

static bool port_matches(const struct host_rule *rule, int port)
{
	if (rule->host.port)
		return rule->host.port == port;
	return rule->kind != HOST_BUILT_IN || port == 80 || port == 443;
}

static enum acl_verdict verdict_of(const struct host_rule *rule)
{
	if (rule->kind == HOST_DENY)
		return ACL_DENIED;
	if (rule->kind == HOST_GIVEN && rule->host.name[0] != '*')
		return ACL_ANYWHERE;
	return ACL_PUBLIC;
}

static bool rule_matches(const struct host_rule *rule, const struct host *host)
{
	return name_matches(rule->host.name, host->name) && port_matches(rule, host->port);
}

enum acl_verdict host_rules_check(const GArray *rules, const struct host *host)
{
	enum acl_verdict verdict = ACL_UNLISTED;

	for (unsigned i = 0; i < rules->len; i++) {
		const struct host_rule *rule = &g_array_index(rules, struct host_rule, i);

		if (rule_matches(rule, host))
			verdict = MAX(verdict, verdict_of(rule));
	}
	return verdict;
}

#define LOGGED_HOSTS_MAX 200

struct acl {
	int references;
	GArray *configured;
	struct places places; /* home and state only */
	char *project;
	bool default_hosts, local_registry, with_system;

	pthread_mutex_t registries_lock;
	GArray *registries; /* set once */

	pthread_mutex_t allowed_lock;
	struct allowlist *allowed;
	GArray *granted; /* for this run only */

	struct asking *asking;
	struct secrets *secrets;

	pthread_mutex_t log_lock;
	struct store *store; /* NULL once logging has stopped */
	GHashTable *reached, *blocked;
};

static GArray *configured_rules(const struct policy *policy)
{
	g_autoptr(GPtrArray) allows = policy_settings(policy, OPTION_ALLOW_NET);
	g_autoptr(GPtrArray) denials = policy_settings(policy, OPTION_DENY_NET);
	GArray *rules = host_rules_new();

	for (unsigned i = 0; i < allows->len; i++) {
		const struct setting *allow = allows->pdata[i];

		host_rules_add(rules, allow->value, allow->built_in ? HOST_BUILT_IN : HOST_GIVEN);
	}
	for (unsigned i = 0; i < denials->len; i++)
		host_rules_add(rules, ((struct setting *)denials->pdata[i])->value, HOST_DENY);
	return rules;
}

int acl_open(struct acl **out, const struct places *places, const char *project,
	     const struct policy *policy, struct store *store, struct ws_error *err)
{
	struct store *own_store;
	int rc = store_reopen(&own_store, store, err);

	if (rc < 0)
		return rc;

	struct acl *acl = g_new0(struct acl, 1);
	acl->references = 1;
	acl->configured = configured_rules(policy);
	acl->places.home = g_strdup(places->home);
	acl->places.state = g_strdup(places->state);
	acl->project = g_strdup(project);
	acl->default_hosts = policy_switch(policy, OPTION_DEFAULT_HOSTS);
	acl->with_system = policy_switch(policy, OPTION_SYSTEM);
	acl->local_registry =
		acl->default_hosts && registries_may_be_local(places, acl->with_system);
	acl->allowed = allowlist_open(places, project);
	acl->granted = host_rules_new();
	acl->asking = asking_new(store_dir(store));
	acl->store = own_store;
	acl->reached = owning_table(NULL);
	acl->blocked = owning_table(NULL);
	pthread_mutex_init(&acl->registries_lock, NULL);
	pthread_mutex_init(&acl->allowed_lock, NULL);
	pthread_mutex_init(&acl->log_lock, NULL);
	*out = acl;
	return 0;
}

void acl_unref(struct acl *acl)
{
	if (!g_atomic_int_dec_and_test(&acl->references))
		return;
	acl_stop_logging(acl);
	g_array_unref(acl->configured);
	places_clear(&acl->places);
	g_free(acl->project);
	g_clear_pointer(&acl->registries, g_array_unref);
	allowlist_close(acl->allowed);
	g_array_unref(acl->granted);
	asking_free(acl->asking);
	g_clear_pointer(&acl->secrets, secrets_unref);
	g_hash_table_unref(acl->reached);
	g_hash_table_unref(acl->blocked);
	pthread_mutex_destroy(&acl->registries_lock);
	pthread_mutex_destroy(&acl->allowed_lock);
	pthread_mutex_destroy(&acl->log_lock);
	g_free(acl);
}

struct acl *acl_ref(struct acl *acl)
{
	g_atomic_int_inc(&acl->references);
	return acl;
}

void acl_set_secrets(struct acl *acl, struct secrets *secrets)
{
	acl->secrets = secrets_ref(secrets);
}

struct secrets *acl_secrets(const struct acl *acl)
{
	return acl->secrets;
}

/* Returns the rules for package registries. The first call builds them, which can be slow. */
static const GArray *registry_rules(struct acl *acl)
{
	HOLDING(&acl->registries_lock);

	if (acl->registries)
		return acl->registries;

	g_autoptr(GPtrArray) registries =
		registries_list(&acl->places, acl->project, acl->with_system);

	acl->registries = host_rules_new();
	for (unsigned i = 0; i < registries->len; i++) {
		const struct registry *registry = registries->pdata[i];

		host_rules_add(acl->registries, registry->host,
			       registry->built_in ? HOST_BUILT_IN : HOST_GIVEN);
	}
	return acl->registries;
}

/* Returns a new array of the configured rules and the current allowlist. */
static GArray *current_rules(struct acl *acl)
{
	GArray *rules = g_array_copy(acl->configured);

	/* Loopback bypasses the proxy, so a local registry needs its listener from the start. */
	if (acl->local_registry) {
		const GArray *registries = registry_rules(acl);

		g_array_append_vals(rules, registries->data, registries->len);
	}
	pthread_mutex_lock(&acl->allowed_lock);
	for (const char *const *entry = allowlist_hosts(acl->allowed); *entry; entry++) {
		struct host_rule rule;

		rule.kind = allowlist_parse(&rule.host, *entry) ? HOST_PUBLIC : HOST_GIVEN;
		g_array_append_val(rules, rule);
	}
	pthread_mutex_unlock(&acl->allowed_lock);
	return rules;
}

static enum acl_verdict check_granted(struct acl *acl, const struct host *host)
{
	HOLDING(&acl->allowed_lock);

	return host_rules_check(acl->granted, host);
}

enum acl_verdict acl_check(struct acl *acl, const struct host *host)
{
	g_autoptr(GArray) rules = current_rules(acl);
	enum acl_verdict listed = host_rules_check(rules, host), granted = check_granted(acl, host);
	enum acl_verdict verdict = MAX(listed, granted);

	if (verdict == ACL_UNLISTED && acl->default_hosts)
		return host_rules_check(registry_rules(acl), host);
	return verdict;
}

void acl_grant(struct acl *acl, const char *name)
{
	HOLDING(&acl->allowed_lock);

	host_rules_add(acl->granted, name, HOST_GIVEN);
}

enum acl_verdict acl_ask(struct acl *acl, const struct host *host, bool is_private)
{
	g_autofree char *name = host_format(host);

	is_private = is_private || address_is_known_private(host->name);
	if (asking_allows(acl->asking, name, is_private ? "a local or private address" : "")) {
		HOLDING(&acl->allowed_lock);

		host_rules_add(acl->granted, name, is_private ? HOST_GIVEN : HOST_PUBLIC);
	}
	return acl_check(acl, host);
}

bool acl_is_users_registry(struct acl *acl, const struct host *host)
{
	return acl->default_hosts && host_rules_check(registry_rules(acl), host) == ACL_ANYWHERE;
}

static bool has_built_in(const GArray *rules, const struct host *host)
{
	for (unsigned i = 0; i < rules->len; i++) {
		const struct host_rule *rule = &g_array_index(rules, struct host_rule, i);

		if (rule->kind == HOST_BUILT_IN && rule_matches(rule, host))
			return true;
	}
	return false;
}

bool acl_is_built_in(struct acl *acl, const struct host *host)
{
	return has_built_in(acl->configured, host) ||
	       (acl->default_hosts && has_built_in(registry_rules(acl), host));
}

bool acl_has_second_loopback(struct acl *acl)
{
	g_autoptr(GArray) rules = current_rules(acl);

	for (unsigned i = 0; i < rules->len; i++) {
		const struct host_rule *rule = &g_array_index(rules, struct host_rule, i);
		const char *name = rule->host.name;

		if (rule->kind == HOST_GIVEN && g_str_has_prefix(name, "127.") &&
		    !address_names_loopback(name))
			return true;
	}
	return false;
}

GArray *acl_local_ports(struct acl *acl)
{
	g_autoptr(GArray) rules = current_rules(acl);
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(int));

	for (unsigned i = 0; i < rules->len; i++) {
		const struct host *host = &g_array_index(rules, struct host_rule, i).host;

		if (host->port && address_names_loopback(host->name) &&
		    host_rules_check(rules, host) == ACL_ANYWHERE)
			g_array_append_val(ports, host->port);
	}
	return ports;
}

const char *acl_allowlist_path(const struct acl *acl)
{
	return allowlist_path(acl->allowed);
}

char *acl_describe(const struct host *host)
{
	struct host shown = *host;

	if ((host->port == 80 || host->port == 443) && !address_names_loopback(host->name))
		shown.port = 0;
	return host_format(&shown);
}

static void log_once(struct acl *acl, GHashTable *seen, const char *type, const struct host *host,
		     bool denied)
{
	g_autofree char *name = acl_describe(host);
	HOLDING(&acl->log_lock);

	if (acl->store && g_hash_table_size(seen) < LOGGED_HOSTS_MAX &&
	    g_hash_table_add(seen, g_strdup(name)))
		log_add(acl->store, type, 0,
			json_pack("{ss so*}", "host", name, "denied", denied ? json_true() : NULL));
}

void acl_log_reached(struct acl *acl, const struct host *host)
{
	log_once(acl, acl->reached, "network", host, false);
}

void acl_log_blocked(struct acl *acl, const struct host *host, enum acl_verdict verdict)
{
	log_once(acl, acl->blocked, "blocked", host, verdict == ACL_DENIED);
}

void acl_stop_logging(struct acl *acl)
{
	pthread_mutex_lock(&acl->log_lock);
	g_clear_pointer(&acl->store, store_close);
	pthread_mutex_unlock(&acl->log_lock);
}
