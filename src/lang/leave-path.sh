#!/bin/sh
# The start of each shim. Its directory leaves PATH, so that it and any test find the real program.
path=$PATH:
path=${path%%"${0%/*}:"*}${path#*"${0%/*}:"}
PATH=${path%:}
