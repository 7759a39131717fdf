#include "sandbox/net/gate.h"

#include "policy/options.h"
#include "sandbox/net/address.h"
#include "sandbox/net/registries.h"
#include "store/log.h"

#define LOGGED_HOSTS_MAX 200

struct gate {
	GArray *configured;
	struct places places; /* home and state only */
	char *project, *record_path;
	bool default_hosts, local_registry;

	GArray *registries; /* set once */

	GMutex allowed_lock;
	struct allowed *allowed;

	GMutex log_lock;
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

	struct gate *gate = g_atomic_rc_box_new0(struct gate);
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
	g_mutex_init(&gate->allowed_lock);
	g_mutex_init(&gate->log_lock);
	*out = gate;
	return 0;
}

static void clear_gate(void *data)
{
	struct gate *gate = data;

	gate_stop_logging(gate);
	g_array_unref(gate->configured);
	places_clear(&gate->places);
	g_free(gate->project);
	g_free(gate->record_path);
	g_clear_pointer(&gate->registries, g_array_unref);
	allowed_close(gate->allowed);
	g_hash_table_unref(gate->reached);
	g_hash_table_unref(gate->blocked);
	g_mutex_clear(&gate->allowed_lock);
	g_mutex_clear(&gate->log_lock);
}

struct gate *gate_ref(struct gate *gate)
{
	return g_atomic_rc_box_acquire(gate);
}

void gate_unref(struct gate *gate)
{
	g_atomic_rc_box_release_full(gate, clear_gate);
}

static const GArray *registry_rules(struct gate *gate)
{
	if (g_once_init_enter(&gate->registries)) {
		g_autoptr(GPtrArray) registries = registries_list(&gate->places, gate->project);
		GArray *rules = rules_new();

		for (unsigned i = 0; i < registries->len; i++) {
			const struct registry *registry = registries->pdata[i];

			rules_add(rules, registry->host,
				  registry->built_in ? HOST_BUILT_IN : HOST_GIVEN);
		}
		g_once_init_leave(&gate->registries, rules);
	}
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
	g_mutex_lock(&gate->allowed_lock);
	for (const char *const *host = allowed_hosts(gate->allowed); *host; host++)
		rules_add(rules, *host, HOST_GIVEN);
	g_mutex_unlock(&gate->allowed_lock);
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

	g_mutex_lock(&gate->log_lock);
	if (gate->store && g_hash_table_size(seen) < LOGGED_HOSTS_MAX &&
	    g_hash_table_add(seen, g_strdup(name)))
		log_add(gate->store, type, 0,
			json_pack("{ss so*}", "host", name, "denied", denied ? json_true() : NULL));
	g_mutex_unlock(&gate->log_lock);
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
	g_mutex_lock(&gate->log_lock);
	g_clear_pointer(&gate->store, store_close);
	g_mutex_unlock(&gate->log_lock);
}
