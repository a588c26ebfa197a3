#!/bin/sh
# Stands in for cargo and go, which have no variable that makes tests go on past a failure.
# It leaves PATH on the way through, so that tests which run these tools get the real ones.
program=${0##*/}
here=${0%/*}
rest=$PATH:
kept=
while [ -n "$rest" ]; do
    [ "${rest%%:*}" = "$here" ] || kept=${kept:+$kept:}${rest%%:*}
    rest=${rest#*:}
done
PATH=$kept

state=start
skip=
for word; do
    shift
    case $state:$program:$word in
        *:--) [ "$state" = tests ] && [ "$program" = cargo ] && set -- "$@" --no-fail-fast; state=over ;;
        start:*:test | start:cargo:t | nextest:cargo:run | nextest:cargo:r) state=tests ;;
        start:cargo:nextest) state=nextest ;;
        start:*:[+-]*) ;;
        start:* | nextest:*) state=over ;;
        tests:cargo:--max-fail) skip=next; continue ;;
        tests:cargo:--fail-fast | tests:cargo:--ff | tests:cargo:--no-fail-fast | tests:cargo:--max-fail=*) continue ;;
        tests:go:-failfast | tests:go:--failfast | tests:go:-failfast=*) continue ;;
    esac
    [ -n "$skip" ] || set -- "$@" "$word"
    skip=
done
[ "$state:$program" = tests:cargo ] && set -- "$@" --no-fail-fast
exec "$program" "$@"
