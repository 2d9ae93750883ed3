# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Shared by the scripts that fetch kernels and tools. Source it; do not run it.

CACHE=${KONTEND_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kontend}
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$*"
	exit 1
}

# Hold a lock on one cache entry until the script exits.
lock_cache() {
	mkdir -p "$CACHE"
	exec 8>"$CACHE/$1.lock"
	flock 8
}

# Run an apt tool on package lists of our own. They use this machine's Debian
# mirrors but always name bookworm, the release that has both 6.1 and 6.12, and
# they need no root.
private_apt() {
	local tool=$1
	shift
	"$tool" -o Dir::Etc::SourceList="$CACHE/apt/sources.list" \
		-o Dir::Etc::SourceParts=/nonexistent \
		-o Dir::State::Lists="$CACHE/apt/lists" \
		-o Dir::Cache="$CACHE/apt/cache" \
		-o APT::Sandbox::User="$(id -un)" \
		-o APT::Architecture=amd64 -o APT::Architectures=amd64 "$@"
}

mirror() {
	# shellcheck disable=SC2016 # apt expands the field, not the shell
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

# EXTRA_SUITE can name one more suite.
update_private_apt() {
	local main security key=/usr/share/keyrings/debian-archive-keyring.gpg

	main=$(mirror Debian)
	security=$(mirror Debian-Security)
	[ -n "$main" ] || die "apt knows no Debian mirror; run 'apt-get update' on a Debian machine"
	mkdir -p "$CACHE/apt/lists/partial" "$CACHE/apt/cache"
	(
		flock 9
		{
			echo "deb [signed-by=$key] $main bookworm main"
			[ -z "${EXTRA_SUITE:-}" ] || echo "deb [signed-by=$key] $main $EXTRA_SUITE main"
			[ -z "$security" ] ||
				echo "deb [signed-by=$key] $security bookworm-security main"
		} >"$CACHE/apt/sources.list"
		private_apt apt-get -qq update >&2
	) 9>"$CACHE/apt.lock"
}

# unpack_packages DIR PACKAGE...: download and unpack without installing.
unpack_packages() {
	local dir=$1 deb
	shift
	mkdir -p "$dir/debs"
	say "downloading $*"
	(cd "$dir/debs" && private_apt apt-get -qq download "$@" >&2)
	for deb in "$dir"/debs/*.deb; do
		dpkg -x "$deb" "$dir"
	done
	rm -r "$dir/debs"
}
