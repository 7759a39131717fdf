#!/usr/bin/env bats
# Random git sessions, in the sandbox and on a copy. `make soak` plays 1,000, and
# `SEED=7 tests/run cli/differential` repeats one.

load helpers

# bats test_tags=slow
@test "after a random git session, apply gives what git gives, or refuses and changes nothing" {
	local first=${SEED:-1} count=8
	require_program python3
	if [[ $SOAK ]]; then
		first=${SEED:-$((SRANDOM % 1000000))} count=$((SOAK * 40))
	elif [[ $SEED ]]; then
		count=1
	fi
	python3 "$BATS_TEST_DIRNAME/differential.py" "$first" "$count" 2>&1 3>&- | sed -u 's/^/# /' >&3
	((PIPESTATUS[0] == 0))
}
