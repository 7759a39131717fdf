# shellcheck shell=bash
# A real sshd and ssh-agent on loopback, run as the test's own user.

# ssh_start: serves a.cowfs.test and b.cowfs.test on port 2222, and exports $SSH_AUTH_SOCK. Only
# the agent has the key, whose comment is test-key. ssh finds its files by the account's home, not
# by $HOME, so git is told of ~/.ssh/config. The server logs to $BOX/sshd/log.
ssh_start() {
	local dir=$BOX/sshd sshd
	require_isolation
	require_program ssh ssh-agent
	sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || skip "sshd is not installed"
	mkdir -p "$dir" ~/.ssh
	ssh-keygen -q -t ed25519 -N '' -f "$dir/host"
	ssh-keygen -q -t ed25519 -N '' -C test-key -f "$dir/key"
	printf '%s\n' 'ListenAddress 127.0.0.1:2222' "HostKey $dir/host" 'PidFile none' \
		"AuthorizedKeysFile $dir/key.pub" 'StrictModes no' 'AcceptEnv GIT_PROTOCOL' \
		'KexAlgorithms curve25519-sha256' >"$dir/config"
	"$sshd" -D -f "$dir/config" -E "$dir/log" 3>&- &
	SSH_PIDS=($!)

	export SSH_AUTH_SOCK=$dir/agent
	ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null 3>&- &
	SSH_PIDS+=($!)
	eventually ssh-add -q "$dir/key"
	rm "$dir/key"

	echo "[a.cowfs.test]:2222,[b.cowfs.test]:2222 $(<"$dir/host.pub")" >~/.ssh/known_hosts
	printf '%s\n' 'Port 2222' "UserKnownHostsFile $HOME/.ssh/known_hosts" >~/.ssh/config
	git config --global core.sshCommand "ssh -F $HOME/.ssh/config"
	eventually grep -q listening "$dir/log"
}

# ssh_stop: for teardown(). Both programs hide their environment, so teardown_box misses them.
ssh_stop() {
	[[ ${SSH_PIDS:-} ]] || return 0
	kill "${SSH_PIDS[@]}" 2>/dev/null || true
	wait "${SSH_PIDS[@]}" || true
}
