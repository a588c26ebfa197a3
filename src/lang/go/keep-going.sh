#!/bin/sh
# Runs `go test` without -failfast. This directory leaves PATH first, so that tests which run go get the real one.
path=$PATH:
path=${path%%"${0%/*}:"*}${path#*"${0%/*}:"}
PATH=${path%:}

subcommand=$1
for word; do
    shift
    case $subcommand:$word in
        test:--) subcommand= ;;
        test:-failfast | test:--failfast | test:-failfast=*) continue ;;
    esac
    set -- "$@" "$word"
done
exec go "$@"
