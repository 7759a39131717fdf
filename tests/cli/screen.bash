# shellcheck shell=bash
# For tests at a terminal, which is a tmux of their own: `load screen`, after `load helpers`.

terminal() {
	tmux -f /dev/null -S "$BOX/tmux" "$@" 3>&-
}

enter() {
	terminal send-keys -l "$1"
	terminal send-keys Enter
}

screen_has() {
	local screen
	screen=$(terminal capture-pane -p)
	grep -qE "^$1" <<<"$screen" || fail "no line starts with '$1' in:" "$screen"
}

await() {
	eventually screen_has "$1"
}
