# Completes gst-npu's commands and options from its own help, and otherwise files.
# shellcheck shell=bash

_gst_npu() {
  local word=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") given help offers=
  for given in "${COMP_WORDS[@]:1:COMP_CWORD-1}" ''; do
    help=$("${command[@]}" --help 2>/dev/null)
    offers=$(sed -n '/^Subcommands:/I,$s/^  \([a-z]\+\) .*/\1/p' <<<"$help")
    if [[ ! $given ]] || ! grep -qxF -e "$given" <<<"$offers"; then break; fi
    command+=("$given")
  done
  [[ $word != -* ]] || offers=$(grep -E '^ {2,10}-' <<<"$help" | grep -oE -e '--[a-z][a-z-]+')
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$word")
}

complete -o default -F _gst_npu gst-npu
