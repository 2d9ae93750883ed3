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

# lock_cache NAME [--shared]: hold a lock on one cache entry until the script exits.
lock_cache() {
	mkdir -p "$CACHE"
	exec 8>"$CACHE/$1.lock"
	flock "${@:2}" 8
}

# Run an apt tool on package lists of our own, as if nothing were installed. They use this
# machine's Debian mirrors and need no root. Unless a script chooses otherwise, they name
# bookworm, the release that has both 6.1 and 6.12.
apt_release=bookworm apt_arch=amd64

apt_dir() {
	echo "$CACHE/apt/$apt_release-$apt_arch"
}

private_apt() {
	local tool=$1 dir
	shift
	dir=$(apt_dir)
	"$tool" -o Dir::Etc::SourceList="$dir/sources.list" \
		-o Dir::Etc::SourceParts=/nonexistent \
		-o Dir::State::Lists="$dir/lists" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$dir/cache" -o Debug::NoLocking=1 \
		-o APT::Sandbox::User="$(id -un)" \
		-o APT::Architecture=$apt_arch -o APT::Architectures=$apt_arch "$@"
}

mirror() {
	# shellcheck disable=SC2016 # apt expands the field, not the shell
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

update_private_apt() {
	local main security dir key=/usr/share/keyrings/debian-archive-keyring.gpg

	dir=$(apt_dir)
	main=$(mirror Debian)
	security=$(mirror Debian-Security)
	[ -n "$main" ] || die "apt knows no Debian mirror; run 'apt-get update' on a Debian machine"
	mkdir -p "$dir/lists/partial" "$dir/cache"
	(
		flock 9
		{
			echo "deb [signed-by=$key] $main $apt_release main"
			echo "deb [signed-by=$key] $main $apt_release-backports main"
			[ -z "$security" ] ||
				echo "deb [signed-by=$key] $security $apt_release-security main"
		} >"$dir/sources.list"
		private_apt apt-get -qq update >&2
	) 9>"$dir.lock"
}

# unpack_packages DIR PACKAGE...: download and unpack without installing.
unpack_packages() {
	local dir=$1 deb
	shift
	mkdir -p "$dir/debs"
	say "downloading ${*:1:6}${7:+ and $(($# - 6)) more}"
	(cd "$dir/debs" && private_apt apt-get -qq download "$@" >&2)
	for deb in "$dir"/debs/*.deb; do
		dpkg --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$dir"
	done
	rm -r "$dir/debs"
}

# unpack_system DIR PACKAGE...: the same with all that they depend on, and a shell's usual
# tools, so that DIR/usr can stand in for /usr.
unpack_system() {
	local dir=$1 name packages
	shift
	for name in bin sbin lib lib64; do
		mkdir -p "$dir/usr/$name"
		ln -s "usr/$name" "$dir/$name"
	done
	packages=$(private_apt apt-get -s --no-install-recommends install \
		bash dash coreutils diffutils findutils grep sed mawk "$@" | awk '$1 == "Inst" { print $2 }')
	# shellcheck disable=SC2086 # one word each
	unpack_packages "$dir" $packages
	ln -s mawk "$dir/usr/bin/awk"
	find "$dir/usr/lib" -lname '/*' -printf '%l %p\n' | while read -r target name; do
		ln -sfnr "$dir$target" "$name"
	done
}
