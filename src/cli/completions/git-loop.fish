# Completion for git loop. Fish's completion for git hands `git loop` over to this.
function __git_loop_complete
    set -l typed (commandline -opc)
    set -l current (commandline -ct)
    set -l first (contains -i -- loop $typed; or echo 1)
    set -e typed[1..$first]
    set -l candidates (git-loop complete -- $typed "$current" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path "$current"
    end
end

complete -c git-loop -f -a '(__git_loop_complete)'
complete -c git -n '__fish_seen_subcommand_from loop' -f -a '(__git_loop_complete)'
