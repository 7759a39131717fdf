#!/usr/bin/env bats
# Random changes, applied in random parts while the user edits too: the view stays as it is, nobody's
# work is lost, and undo gives back each earlier tree. `SEED=7 tests/run cli/apply_random` repeats one.

load helpers

# Sets $REPLY to a path from a small set, so that changes run into each other.
random_path() {
	local names=(a b c) depth=$((RANDOM % 3))
	REPLY=${names[RANDOM % 3]}
	for (( ; depth > 0; depth--)); do REPLY+=/${names[RANDOM % 3]}; done
}

# random_script COUNT: sets $SCRIPT. Commands that make no sense where they come just fail.
random_script() {
	local i from to
	SCRIPT='exec 2>/dev/null; set +e'
	for ((i = 0; i < $1; i++)); do
		random_path && from=$REPLY
		random_path && to=$REPLY
		case $((RANDOM % 12)) in
		0 | 1) SCRIPT+="; mkdir -p $(dirname "$to"); seq $RANDOM 40000 | head -n9 >$to" ;;
		2) SCRIPT+="; [ -f $to ] && echo $RANDOM >>$to" ;;
		3) SCRIPT+="; rm -rf $to" ;;
		4 | 5) SCRIPT+="; mv -T $from $to" ;;
		6) SCRIPT+="; mv -T $from held && { rm -rf $to; mv -T held $to || mv -T held $from; }" ;;
		7) SCRIPT+="; mv -T $from held && { mv -T $to $from; mv -T held $to || rm -rf held; }" ;;
		8) SCRIPT+="; mkdir -p $to" ;;
		9) SCRIPT+="; [ -L $to ] || chmod 7$((RANDOM % 2 * 5))0 $to" ;;
		10) SCRIPT+="; rm -rf $to; ln -s /nowhere/$RANDOM $to" ;;
		11) SCRIPT+="; cp -rT $from copy && { rm -rf $to; mv -T copy $to; }; rm -rf copy" ;;
		esac
	done
	SCRIPT+='; true'
}

view() {
	sandboxed 'snapshot tree'
}

# Sets $PART to some of the changed paths.
random_part() {
	local path paths
	PART=()
	mapfile -t paths < <(cowfs status --porcelain tree | cut -f3)
	for path in "${paths[@]}"; do
		case $((RANDOM % 6)) in
		0 | 1) PART+=("$path") ;;
		2) PART+=("$(dirname "$path")") ;;
		esac
	done
}

# Applies those paths. A part may need a deletion that is not in it; then nothing may change.
apply_part() {
	local before
	before=$(snapshot tree)
	run cowfs apply -m Part "$@"
	if ((status == 0)); then
		[[ $output == Nothing* ]] || TREES+=("$before")
	else
		assert_contains "$output" 'in the way'
		assert_equal "$(snapshot tree)" "$before"
	fi
}

play() {
	local round seen
	RANDOM=$1
	TREES=()
	make_project "$HOME/seed$1"
	mkdir tree
	random_script 30
	(cd tree && bash -c "$SCRIPT")
	git add --all
	git commit --quiet --allow-empty --message=Tree

	for round in 1 2 3; do
		random_script 10
		echo "seed $1, round $round: $SCRIPT"
		seen=$(sandboxed "sed -i 's/^line $round$/agent $round/' src/main.c; (cd tree; $SCRIPT); snapshot tree")
		sed -i "s/^line 3$round$/user $round/" src/main.c
		random_part
		echo "applying ${PART[*]}"
		apply_part src/main.c "${PART[@]}"
		assert_equal "$(view)" "$seen"
	done

	apply_part
	assert_equal "$(snapshot tree)" "$seen"
	assert_changes
	assert_equal "$(git status --porcelain)" ' M src/main.c'
	assert_equal "$(grep -v line src/main.c | xargs)" 'agent 1 agent 2 agent 3 user 1 user 2 user 3'

	for ((round = ${#TREES[@]} - 1; round >= 0; round--)); do
		cowfs undo
		assert_equal "$(snapshot tree)" "${TREES[round]}"
		assert_equal "$(view)" "$seen"
	done
	assert_equal "$(grep -v line src/main.c | xargs)" 'user 1 user 2 user 3'
	apply_part
	assert_equal "$(snapshot tree)" "$seen"
}

# bats test_tags=slow
@test "random parts of random changes keep the view, lose nothing, and are undone" {
	local seed
	for seed in ${SEED:-1 2}; do play "$seed"; done
}
