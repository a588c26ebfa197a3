# shellcheck shell=sh
# Runs Bazel's tests without its cache of results, for which it has no variable. Builds stay cached.

state=start
for word; do
    shift
    case $state:$word in
        start:test | start:coverage) state=tests ;;
        start:build | start:run | start:query) state=over ;;
        tests:--) set -- "$@" --nocache_test_results; state=over ;;
    esac
    set -- "$@" "$word"
done
[ "$state" = tests ] && set -- "$@" --nocache_test_results
exec "${0##*/}" "$@"
