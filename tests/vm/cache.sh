# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The download cache, and Debian packages unpacked into it.  Nothing here needs
# root, or touches the machine's own package state.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/wattr
RELEASE=bookworm
# shellcheck source=/dev/null
HOST_RELEASE=$(. /etc/os-release && echo "${VERSION_CODENAME-}")
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "$0: $*" >&2
	exit 125
}

# cached NAME COMMAND...: prints the directory that COMMAND fills, once, as its
# working directory.  Headers hold absolute paths, so an entry is made in place,
# and exists only when its marker does.  Call it as "x=$(cached ...)".
cached() {
	local entry=$CACHE/$1

	shift
	mkdir -p "$CACHE"
	[ -e "$entry/.complete" ] || (
		flock 9
		[ ! -e "$entry/.complete" ] || exit 0
		printf '  %-7s %s\n' FETCH "$entry"
		umask 022
		rm -rf "$entry"
		mkdir "$entry"
		cd "$entry" || exit
		"$@"
		touch "$entry/.complete"
	) 9>"$entry.lock" >&2
	echo "$entry"
}

# digest: of standard input, to name an entry after its recipe.
digest() {
	sha256sum | cut -c-8
}

# mirror LABEL SUITE: where this machine gets that archive from.  Labels are
# known only after an "apt-get update"; until then the suite's name must do.
mirror() {
	# shellcheck disable=SC2016
	local query=(apt-get indextargets --format '$(REPO_URI)') uris

	uris=$("${query[@]}" "Label: $1" && "${query[@]}" --no-release-info "Release: $2")
	[ -n "$uris" ] || die "apt has no source for Debian's $2; add one to /etc/apt/sources.list"
	echo "${uris%%$'\n'*}"
}

# apt_sources SUITE
apt_sources() {
	local signed=signed-by=/usr/share/keyrings/debian-archive-keyring.gpg main security

	main=$(mirror Debian "$HOST_RELEASE")
	if [ "$1" != $RELEASE ]; then
		# What comes from these runs only in a guest or a chroot, so an old index will do.
		echo "deb [$signed check-valid-until=no] $main $1 main"
		return
	fi
	security=$(mirror Debian-Security "$HOST_RELEASE-security")
	echo "deb [$signed] $main $RELEASE main"
	echo "deb [$signed] $security $RELEASE-security main"
	echo "deb [$signed] $main $RELEASE-backports main"
}

# apt_use SUITE ARCHITECTURE: points apt-get and apt-cache at a private
# state, in which nothing is installed.
apt_use() {
	local state=$CACHE/apt-$1-$2

	mkdir -p "$state/lists/partial"
	APT=(-o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
		-o "Dir::Cache::pkgcache=pkgcache.bin" -o Dir::State::status=/dev/null
		-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null
		-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o APT::Default-Release=
		-o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true
		-o Acquire::Languages=none -o Acquire::Retries=3 -o Acquire::GzipIndexes=false)
	(
		flock 8
		[ -z "$(find "$state" -maxdepth 1 -name updated -mmin -60)" ] || exit 0
		apt_sources "$1" >"$state/sources.list"
		# The machine's update hooks are for its own state.
		printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke{,-Success} >"$state/no-hooks"
		apt-get -c "$state/no-hooks" "${APT[@]}" -qq --error-on=any update
		touch "$state/updated"
	) 8>"$state.lock"
}

# dependency PACKAGE PATTERN: the first one whose name matches.
dependency() {
	apt-cache "${APT[@]}" depends "$1" |
		awk -v name="$2" '/Depends:/ && $2 ~ name && !found++ { print $2 } END { exit !found }' ||
		die "the mirror has no $1 that depends on $2"
}

# contents PACKAGE: its files, as a tar stream.
contents() {
	apt-get "${APT[@]}" -qq download "$1" >&2
	dpkg-deb --fsys-tarfile "$1"_*.deb
	rm "$1"_*.deb
}

# unpack_closure DIRECTORY APT_GET_INSTALL_ARGUMENT...: with all that they depend on.
unpack_closure() {
	local directory=$1 deb

	shift
	mkdir -p debs/partial "$directory"/usr/{bin,sbin,lib,lib64}
	ln -s usr/{bin,sbin,lib,lib64} "$directory"
	apt-get "${APT[@]}" -o "Dir::Cache::Archives=$PWD/debs" -qq --download-only \
		--no-install-recommends install "$@"
	for deb in debs/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" |
			tar -x -C "$directory" --keep-directory-symlink --no-same-owner \
				--exclude=./usr/share/{doc,locale,man}
	done
	rm -r debs
}
