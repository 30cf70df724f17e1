# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completes sep and sepreg. The words come from their -help and listings, so they cannot fall behind.

# The row of OPTION in the HELP, on one line.
_sep_row() {
	sed -zE 's/\n {4,}/ /g' <<<"$2" | grep -E "^  (-[a-zA-Z-]+, )?$1[ ,]"
}

_sep() {
	local word=$2 option=${3/#--/-} help row value i
	local -a how

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	done

	help=$("${1/#\~/$HOME}" -help all 2>/dev/null || "${1/#\~/$HOME}" -help 2>/dev/null) || return
	[[ $option =~ ^-[a-zA-Z-]+$ ]] && row=$(_sep_row "$option" "$help")
	[[ $row =~ ^\ \ -[a-zA-Z-]+(,\ -[a-zA-Z-]+)?\ ([^ ]+) ]] && value=${BASH_REMATCH[2]}
	[[ $row == *"One of: "* ]] && value=keywords row=${row#*One of: }
	case $option:$value in
	-ec:* | -e:*) how=(-W "$("${1/#\~/$HOME}" -el 2>/dev/null | grep -oE '^[[:alnum:]_.-]+')") ;;
	*:keywords) row=${row/ or /, } how=(-W "${row//,/}") ;;
	*:DIR*) how=(-d) ;;
	*:GROUP*) how=(-g) ;;
	*:USER*) how=(-u) ;;
	*:PROGRAM*) how=(-c) ;;
	*:MODE*) how=(-W '600 660 666') ;;
	*:?*) return ;;
	*)
		[[ $word == -* || $COMP_CWORD == 1 ]] || return
		[[ $word == --* ]] && how=(-P -) word=${word#-}
		how+=(-W "$(grep -oE '^  -[a-zA-Z-]+(, -[a-zA-Z-]+)?' <<<"$help" | tr -d ,)")
		;;
	esac
	mapfile -t COMPREPLY < <(compgen "${how[@]}" -- "$word" | sort -u)
}

# Where nothing is offered, bash falls back on file names.
complete -o default -F _sep sep sepreg
