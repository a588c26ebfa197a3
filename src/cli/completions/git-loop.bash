# shellcheck shell=bash
# Completion for git loop. Git's own completion calls _git_loop for `git loop`.
_git_loop() {
  local first=0
  until [[ ${COMP_WORDS[first]} == loop || ${COMP_WORDS[first]} == *git-loop || $first -ge $COMP_CWORD ]]; do
    first=$((first + 1))
  done
  local typed=("${COMP_WORDS[@]:first+1:COMP_CWORD-first}")
  # shellcheck disable=SC2207 # macOS's bash has no mapfile, and no candidate has a space or a wildcard.
  COMPREPLY=($(git-loop complete -- "${typed[@]}" 2>/dev/null | cut -f1))
  compopt +o nospace 2>/dev/null || true
}
complete -o default -F _git_loop git-loop
