# shellcheck shell=bash
# Real ssh workers on loopback, which share nothing with the user's own ssh.

PATH=$PWD/ssh/bin:$PATH:/usr/sbin

# Prints what keeps us from logging in to an sshd of our own, if anything does.
sshd_obstacle() {
	for program in sshd ssh ssh-keygen; do
		command -v $program >/dev/null || { echo "$program is not installed" && return; }
	done
	"$(getent passwd "$(id -u)" | cut -d : -f 7)" -c true >/dev/null 2>&1 ||
		echo "this user has no login shell"
	test "$(id -u)" = 0 || return 0
	getent shadow root | grep -q '^root:!' && echo "root's account is locked"
	# Root's sshd insists on this, and only its service makes it.
	mkdir -p /run/sshd 2>/dev/null || echo "/run/sshd cannot be made"
}

# From here on, ssh knows only our key and our workers.
set_up_ssh() {
	real_ssh=$(command -v ssh) &&
		mkdir -p ssh/bin && ssh-keygen -q -t ed25519 -N "" -f ssh/key &&
		cat >ssh/config <<-EOF &&
			IdentityFile "$PWD/ssh/key"
			IdentitiesOnly yes
			IdentityAgent none
			UserKnownHostsFile "$PWD/ssh/known_hosts"
			GlobalKnownHostsFile /dev/null
			StrictHostKeyChecking yes
			KexAlgorithms curve25519-sha256
		EOF
		printf '#!/bin/sh\nexec "%s" -F "%s" "$@"\n' "$real_ssh" "$PWD/ssh/config" >ssh/bin/ssh &&
		chmod +x ssh/bin/ssh && hash -r
}

# start_worker NAME: its sessions have NAME/ as their HOME, and NAME/bin/ first on their PATH.
start_worker() {
	mkdir -p "$1/bin" && ssh-keygen -q -t ed25519 -N "" -f "$1/host_key" &&
		cat >"$1/sshd_config" <<-EOF || return 1
			ListenAddress 127.0.0.1
			HostKey "$PWD/$1/host_key"
			PidFile "$PWD/$1/sshd.pid"
			AuthorizedKeysFile "$PWD/ssh/key.pub"
			AuthenticationMethods publickey
			StrictModes no
			PermitUserRC no
			SetEnv "HOME=$PWD/$1" "PATH=$PWD/$1/bin:$PATH" WORKER=$1 ASAN_OPTIONS=$ASAN_OPTIONS UBSAN_OPTIONS=$UBSAN_OPTIONS
		EOF
	ssh-worker "$1" </dev/null >"$1/output" 2>&1 &
	echo $! >"$1/pid" &&
		eventually test -s "$1/port" &&
		echo "$1 $(cat "$1/host_key.pub")" >>ssh/known_hosts &&
		printf 'Host %s\nHostName 127.0.0.1\nHostKeyAlias %s\nPort %s\n' "$1" "$1" "$(cat "$1/port")" \
			>>ssh/config &&
		is "$(ssh -n -o BatchMode=yes "$1" 'echo "$WORKER $HOME"')" "$1 $PWD/$1"
}

kill_worker() {
	kill "$(cat "$1/pid")" && wait "$(cat "$1/pid")"
}
