#pragma once

#include "entries.h"

#include "apply/apply.h"

/*
 * Shows what the marks will do, and asks for the message, a way to settle conflicts, and consent.
 * Returns whether to go ahead. options then points into message.
 */
bool confirm(const struct entries *entries, GString *message, struct commit_options *options);
