#!/usr/bin/env bats
# Seeded random use, against plain directories. See docs/testing.md.

load ../cli/helpers

# play SCENARIO TREE ROUNDS STEPS
play() {
	local seed=${SEED:-$BATS_TEST_NUMBER} games=1 rounds=$3
	if [[ $SOAK ]]; then seed=${SEED:-$RANDOM} games=$SOAK rounds=$((rounds * 4)); fi
	for (( ; games > 0; games--, seed++)); do
		mkdir "$BOX/copies"
		"$INSTALL_DIR/model/driver" --seed "$seed" --rounds "$rounds" --steps "$4" \
			"$1" "${2/#\~/$HOME}" "$BOX/copies" >"$BOX/result" 3>&-
		echo "# seed $seed: $(<"$BOX/result")" >&3
		teardown_box
		setup_box
	done
}

@test "file operations in a repository agree with a plain directory" {
	play files tree 5 1000
}

@test "file operations in home agree with a plain directory" {
	play files '~/tree' 8 25
}

# bats test_tags=concurrent
@test "several processes, outside edits and verbs at once agree with a plain directory" {
	play crowd tree 2 500
}

@test "checkpoints, rollbacks, forks and remounts agree with plain copies" {
	play history tree 40 25
}

@test "applying, discarding and rolling back a part changes no more than it should" {
	play verbs tree 10 40
}
