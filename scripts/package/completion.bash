# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completes sep and sepreg. The words come from their -help and listings, so they cannot fall behind.

# What follows "OPTION " in the help: a placeholder, or choices joined by "|".
_sep_value_of() {
	sed -nE "s/.*[[ ]$2(, -[a-z-]+)? ([A-Z\"][^] []*|[a-z]+(\|[a-z]+)+).*/\2/p" <<<"$1"
}

# The words with which OPTION's description begins, as in "one, two or three (...".
_sep_listed_for() {
	local list=${1#*"  $2 "[A-Z]}

	list=${list%%(*}
	grep -oE '[a-z][a-z-]+' <<<"${list%% or a *}" | grep -vx or
}

# The names in one of sep's listings.
_sep_names() {
	"${1/#\~/$HOME}" "$2" 2>/dev/null | grep -oE '^[[:alnum:]_.-]+'
}

_sep() {
	local word=$2 option=${3/#--/-} help value i
	local -a how

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	done

	help=$("${1/#\~/$HOME}" -help 2>/dev/null) || return
	[[ $option =~ ^-[a-z-]+$ ]] && value=$(_sep_value_of "$help" "$option")
	case $option:$value in
	-boot:*) how=(-W 'on off') ;;
	-ec:*) how=(-W "$(_sep_names "$1" -el)") ;;
	-atype:*) how=(-W "$(_sep_names "$1" -atypelist)") ;;
	-engine:* | -report:*) how=(-W "$(_sep_listed_for "$help" "$option")") ;;
	*:*\|*) how=(-W "${value//[|$'\n']/ }") ;;
	*:DIR*) how=(-d) ;;
	*:GROUP*) how=(-g) ;;
	*:USER*) how=(-u) ;;
	*:PROGRAM*) how=(-c) ;;
	*:MODE*) how=(-W '600 660 666') ;;
	*:?*) return ;;
	*)
		[[ $word == -* || $COMP_CWORD == 1 ]] || return
		[[ $word == --* ]] && how=(-P -) word=${word#-}
		how+=(-W "$(grep -oE '(^|[[ ])-[a-z][a-z-]*=?' <<<"$help" | grep -v = | tr -d '[ ')")
		;;
	esac
	mapfile -t COMPREPLY < <(compgen "${how[@]}" -- "$word" | sort -u)
}

# Where nothing is offered, bash falls back on file names.
complete -o default -F _sep sep sepreg
