#pragma once

#include "scratch.h"

#include "policy/options.h"

/* Policies for a scratch directory in which home is "home" and the project is "home/app". */

int policies_setup(void **state);
int policies_teardown(void **state);

#define policy_test(test) cmocka_unit_test_setup_teardown(test, policies_setup, policies_teardown)

#define USER_CONFIG "home/.config/cowfs/config"

const struct places *policies_places(void);

/*
 * Loads a policy, which lasts until the teardown. options are words such as "hide=src" or "trace",
 * apart by spaces; in them '@' stands for the scratch directory. command may be NULL.
 */
struct policy *policy_in(const char *project, const char *options, const char *command);
struct policy *policy_with(const char *options);

/* The message and the hint with which loading fails. */
const char *policy_refusal(const char *options);

/* What the policy says about a file, by the type that it has on disk. */
enum access access_to(const struct policy *policy, const char *name);

#define assert_hidden(policy, name) assert_int_equal(access_to(policy, name), ACCESS_HIDDEN)
#define assert_writable(policy, name) assert_int_equal(access_to(policy, name), ACCESS_WRITE)
#define assert_read_only(policy, name) assert_int_equal(access_to(policy, name), ACCESS_READ)

void assert_mentions(const char *text, const char *part);
