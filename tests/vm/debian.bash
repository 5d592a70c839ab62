# Fetching Debian's packages for another release or machine, without installing them.

# Where downloads and long builds are kept between runs. Delete a folder there to get a newer one.
# shellcheck disable=SC2034 # for the scripts that read this file
CACHE=${PROBEKIT_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}}

# debian_mirror [LABEL]: the one that this machine uses. Security updates have the label Debian-Security.
debian_mirror() {
	local mirror
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: ${1:-Debian}" | sort -u | sed -n 1p)
	[ -n "$mirror" ] || echo "apt knows no mirror of ${1:-Debian}; run apt-get update" >&2
	[ -n "$mirror" ] && echo "$mirror"
}

# use_suites FOLDER ARCH SUITE...: from here on, apt sees only those suites, as if nothing were installed. ARCH is amd64,
# arm64 or source. Its lists go in the folder, so the machine's own stay as they are.
use_suites() {
	local apt=$1 arch=${2/source/amd64} kind=deb suite label mirror
	[ "$2" != source ] || kind='deb-src'
	unset APT_CONFIG
	mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial"
	: >"$apt/status"
	for suite in "${@:3}"; do
		[[ $suite == *-security ]] && label=Debian-Security || label=Debian
		mirror=$(debian_mirror "$label") || return
		echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$apt/sources.list"
	printf '%s "%s";\n' Dir::Etc::sourcelist "$apt/sources.list" Dir::Etc::sourceparts - Dir::State::lists "$apt/lists" \
		Dir::State::status "$apt/status" Dir::Cache "$apt/cache" APT::Sandbox::User root APT::Architecture "$arch" \
		APT::Architectures "$arch" Acquire::Languages none >"$apt/apt.conf"
	export APT_CONFIG=$apt/apt.conf
	apt-get update -qq >&2
}

# unpack_packages FOLDER DEB...: their files alone, with no scripts run.
unpack_packages() {
	local deb
	mkdir -p "$1"
	for deb in "${@:2}"; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$1"
	done
}

# unpack_with_dependencies FOLDER PACKAGE...: after use_suites.
unpack_with_dependencies() {
	apt-get install -qq --download-only --no-install-recommends "${@:2}" >&2
	unpack_packages "$1" "${APT_CONFIG%/*}"/cache/archives/*.deb
}

# make_once FOLDER RECIPE COMMAND...: the command fills $work/new, which then becomes the folder. It runs again only when
# RECIPE, a text that says what the folder holds, has changed. Prints the folder.
make_once() {
	local folder=$1
	mkdir -p "${folder%/*}"
	exec 9>"$folder.lock"
	flock 9
	if [[ ! -e $folder/wanted || $(<"$folder/wanted") != "$2" ]]; then
		work=$(mktemp -d "$folder.XXXXXX")
		trap 'rm -rf "$work"' EXIT
		mkdir "$work/new"
		"${@:3}" >&2
		echo "$2" >"$work/new/wanted"
		[ ! -d "$folder" ] || mv "$folder" "$work/outdated"
		mv "$work/new" "$folder"
	fi
	echo "$folder"
}
