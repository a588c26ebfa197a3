# shellcheck shell=sh
# Runs `go test` without -failfast.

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
