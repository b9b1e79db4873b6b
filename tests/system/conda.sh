# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Other versions of programs, from conda-forge.
# shellcheck source=../vm/cache.sh
. "$TOP/tests/vm/cache.sh"

# Root runs them as other users, who cannot reach root's home.
((EUID)) || CACHE=/var/cache/wattr

# conda_install PROGRAM VERSION [PACKAGE...]: once.  Sets CONDA_BIN to its programs' directory.
conda_install() {
	local name=$1-$2

	command -v micromamba >/dev/null || skip "$1 $2 needs micromamba"
	# shellcheck disable=SC2034
	CONDA_BIN=$(cached "conda-$name" micromamba create -q -y -p "$CACHE/conda-$name/env" \
		--override-channels -c conda-forge "$1=$2" "${@:3}")/env/bin
}
