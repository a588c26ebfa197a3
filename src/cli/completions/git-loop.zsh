#compdef git-loop
#description run a coding agent until the tests are really green

# Zsh's completion for git calls _git-loop for `git loop`.
_git-loop() {
  local -a candidates
  candidates=(${(f)"$(git-loop complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  candidates=("${(@)${(@)candidates//:/\\:}//$'\t'/:}")
  _describe 'git loop' candidates || _files
}

if [[ $funcstack[1] == _git-loop ]]; then
  _git-loop "$@"
else
  compdef _git-loop git-loop
fi
