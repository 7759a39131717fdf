#include "acl.h"

#include "address.h"
#include "policy/options.h"
#include "registries.h"
#include "store/log.h"

#include <pthread.h>

#define LOGGED_HOSTS_MAX 200

struct gate {
	int references;
	GArray *configured;
	struct places places; /* home and state only */
	char *project, *record_path;
	bool default_hosts, local_registry;

	pthread_mutex_t registries_lock;
	GArray *registries; /* set once */

	pthread_mutex_t allowed_lock;
	struct allowed *allowed;

	pthread_mutex_t log_lock;
	struct store *store; /* NULL once logging has stopped */
	GHashTable *reached, *blocked;
};

static GArray *configured_rules(const struct policy *policy)
{
	g_autoptr(GPtrArray) allows = policy_settings(policy, OPTION_ALLOW_NET);
	g_autoptr(GPtrArray) denials = policy_settings(policy, OPTION_DENY_NET);
	GArray *rules = rules_new();

	for (unsigned i = 0; i < allows->len; i++) {
		const struct setting *allow = allows->pdata[i];

		rules_add(rules, allow->value, allow->built_in ? HOST_BUILT_IN : HOST_GIVEN);
	}
	for (unsigned i = 0; i < denials->len; i++) {
		const struct setting *denial = denials->pdata[i];

		rules_add(rules, denial->value, HOST_DENY);
	}
	return rules;
}

int gate_open(struct gate **out, const struct places *places, const char *project,
	      const struct policy *policy, struct store *store, struct ws_error *err)
{
	struct store *own_store;
	int rc = store_reopen(&own_store, store, err);

	if (rc < 0)
		return rc;

	struct gate *gate = g_new0(struct gate, 1);
	gate->references = 1;
	gate->configured = configured_rules(policy);
	gate->places.home = g_strdup(places->home);
	gate->places.state = g_strdup(places->state);
	gate->project = g_strdup(project);
	gate->default_hosts = policy_switch(policy, OPTION_DEFAULT_HOSTS);
	gate->local_registry = gate->default_hosts && registries_may_be_local(places);
	gate->allowed = allowed_open(places, project);
	gate->record_path = g_strdup(allowed_path(gate->allowed));
	gate->store = own_store;
	gate->reached = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gate->blocked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	pthread_mutex_init(&gate->registries_lock, NULL);
	pthread_mutex_init(&gate->allowed_lock, NULL);
	pthread_mutex_init(&gate->log_lock, NULL);
	*out = gate;
	return 0;
}

void gate_unref(struct gate *gate)
{
	if (!g_atomic_int_dec_and_test(&gate->references))
		return;
	gate_stop_logging(gate);
	g_array_unref(gate->configured);
	places_clear(&gate->places);
	g_free(gate->project);
	g_free(gate->record_path);
	g_clear_pointer(&gate->registries, g_array_unref);
	allowed_close(gate->allowed);
	g_hash_table_unref(gate->reached);
	g_hash_table_unref(gate->blocked);
	pthread_mutex_destroy(&gate->registries_lock);
	pthread_mutex_destroy(&gate->allowed_lock);
	pthread_mutex_destroy(&gate->log_lock);
	g_free(gate);
}

struct gate *gate_ref(struct gate *gate)
{
	g_atomic_int_inc(&gate->references);
	return gate;
}

static const GArray *registry_rules(struct gate *gate)
{
	pthread_mutex_lock(&gate->registries_lock);
	if (!gate->registries) {
		g_autoptr(GPtrArray) registries = registries_list(&gate->places, gate->project);
		GArray *rules = rules_new();

		for (unsigned i = 0; i < registries->len; i++) {
			const struct registry *registry = registries->pdata[i];

			rules_add(rules, registry->host,
				  registry->built_in ? HOST_BUILT_IN : HOST_GIVEN);
		}
		gate->registries = rules;
	}
	pthread_mutex_unlock(&gate->registries_lock);
	return gate->registries;
}

static GArray *present_rules(struct gate *gate)
{
	GArray *rules = g_array_copy(gate->configured);

	/* Programs reach loopback without the proxy, so the port must be open beforehand. */
	if (gate->local_registry) {
		const GArray *registries = registry_rules(gate);

		g_array_append_vals(rules, registries->data, registries->len);
	}
	pthread_mutex_lock(&gate->allowed_lock);
	for (const char *const *host = allowed_hosts(gate->allowed); *host; host++)
		rules_add(rules, *host, HOST_GIVEN);
	pthread_mutex_unlock(&gate->allowed_lock);
	return rules;
}

enum ruling gate_judge(struct gate *gate, const struct host *host)
{
	g_autoptr(GArray) rules = present_rules(gate);
	enum ruling ruling = rules_judge(rules, host);

	if (ruling == RULING_UNLISTED && gate->default_hosts)
		return rules_judge(registry_rules(gate), host);
	return ruling;
}

bool gate_is_users_registry(struct gate *gate, const struct host *host)
{
	return gate->default_hosts && rules_judge(registry_rules(gate), host) == RULING_ANYWHERE;
}

GArray *gate_local_ports(struct gate *gate)
{
	g_autoptr(GArray) rules = present_rules(gate);
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(int));

	for (unsigned i = 0; i < rules->len; i++) {
		const struct host *host = &g_array_index(rules, struct host_rule, i).host;

		if (host->port && address_names_loopback(host->name) &&
		    rules_judge(rules, host) == RULING_ANYWHERE)
			g_array_append_val(ports, host->port);
	}
	return ports;
}

const char *gate_record_path(const struct gate *gate)
{
	return gate->record_path;
}

char *gate_describe(const struct host *host)
{
	struct host shown = *host;

	if ((host->port == 80 || host->port == 443) && !address_names_loopback(host->name))
		shown.port = 0;
	return host_format(&shown);
}

static void log_once(struct gate *gate, GHashTable *seen, const char *type, const struct host *host,
		     bool denied)
{
	g_autofree char *name = gate_describe(host);

	pthread_mutex_lock(&gate->log_lock);
	if (gate->store && g_hash_table_size(seen) < LOGGED_HOSTS_MAX &&
	    g_hash_table_add(seen, g_strdup(name)))
		log_add(gate->store, type, 0,
			json_pack("{ss so*}", "host", name, "denied", denied ? json_true() : NULL));
	pthread_mutex_unlock(&gate->log_lock);
}

void gate_log_reached(struct gate *gate, const struct host *host)
{
	log_once(gate, gate->reached, "network", host, false);
}

void gate_log_blocked(struct gate *gate, const struct host *host, enum ruling ruling)
{
	log_once(gate, gate->blocked, "blocked", host, ruling == RULING_DENIED);
}

void gate_stop_logging(struct gate *gate)
{
	pthread_mutex_lock(&gate->log_lock);
	g_clear_pointer(&gate->store, store_close);
	pthread_mutex_unlock(&gate->log_lock);
}
