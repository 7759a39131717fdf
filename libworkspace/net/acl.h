#pragma once

#include "policy/policy.h"
#include "rules.h"
#include "store/store.h"

/*
 * A run's host rules as they stand from moment to moment, and the log of what they decided. It is
 * safe from any thread, and counts references because a connection may outlast the run.
 */
struct gate;

/* Keeps none of its arguments. */
int gate_open(struct gate **out, const struct places *places, const char *project,
	      const struct policy *policy, struct store *store, struct ws_error *err);
struct gate *gate_ref(struct gate *gate);
void gate_unref(struct gate *gate);

/* Asks the package managers only about a host that nothing else lists. */
enum ruling gate_judge(struct gate *gate, const struct host *host);

/* Whether one of them is set to this very host. */
bool gate_is_users_registry(struct gate *gate, const struct host *host);

/* A new array of int: the ports on loopback that the rules let through. */
GArray *gate_local_ports(struct gate *gate);

/* The file in which 'cowfs allow' records hosts. */
const char *gate_record_path(const struct gate *gate);

/* The host as 'cowfs allow' should be given it, as a new string. */
char *gate_describe(const struct host *host);

/* These log each host once, and only so many hosts. */
void gate_log_reached(struct gate *gate, const struct host *host);
void gate_log_blocked(struct gate *gate, const struct host *host, enum ruling ruling);

void gate_stop_logging(struct gate *gate);
