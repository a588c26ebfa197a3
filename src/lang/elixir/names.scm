((call target: (identifier) @_macro (arguments . (alias) @name)) (#any-of? @_macro "defmodule" "defprotocol"))
((call target: (identifier) @_macro (arguments . (alias) @supertype)) (#any-of? @_macro "defimpl" "behaviour"))
