#!/bin/sh
# The shell for a workspace's scripts. It notes a package's failing tests, and has the package manager go on.
# A task runner with a cache starts the package manager inside each package, and must see the real exit code.
[ "$(pwd -P)" = "$(cd "${INIT_CWD:-.}" && pwd -P)" ] && exec sh "$@"

list=$GIT_LOOP_FAILED_TASKS
unset npm_config_script_shell pnpm_config_script_shell GIT_LOOP_FAILED_TASKS
case ${npm_lifecycle_event:-} in
    test*) sh "$@" || { mkdir -p "${list%/*}" && echo "${npm_package_name:-$PWD} $npm_lifecycle_event" >>"$list"; } ;;
    *) exec sh "$@" ;;
esac
