# shellcheck shell=sh
# Runs cargo with --no-fail-fast, for which it has no variable.

state=start
for word; do
    shift
    case $state:$word in
        value:*) state=tests; continue ;;
        tests:--) set -- "$@" --no-fail-fast; state=over ;;
        start:test | start:t | nextest:run | nextest:r) state=tests ;;
        start:nextest) state=nextest ;;
        start:--) state=over ;;
        start:[+-]*) ;;
        start:* | nextest:*) state=over ;;
        tests:--max-fail) state=value; continue ;;
        tests:--fail-fast | tests:--ff | tests:--no-fail-fast | tests:--max-fail=*) continue ;;
    esac
    set -- "$@" "$word"
done
[ "$state" = tests ] && set -- "$@" --no-fail-fast
exec cargo "$@"
