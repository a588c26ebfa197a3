((call target: (identifier) @_macro (arguments . (string) @title) (do_block) @body) @test (#any-of? @_macro "test" "property"))
((call target: (identifier) @_macro (arguments . (string) @title (keywords) @body .) .) @test (#eq? @_macro "test"))
((call target: (identifier) @_macro (arguments . (_) @title) (do_block) @body) @group (#any-of? @_macro "describe" "defmodule"))
((call target: (identifier) @_macro (arguments . [(identifier) @name (call target: (_) @name) (binary_operator left: (call target: (_) @name))])) @function
  (#any-of? @_macro "def" "defp" "defmacro"))
((unary_operator operand: (call target: (identifier) @_name)) @attribute (#eq? @_name "tag"))
((unary_operator operand: (call target: (identifier) @_name (arguments) @skip)) (#eq? @_name "tag") (#match? @skip "^(:skip$|skip: +[^f])"))
((call target: (identifier) @name) @assertion (#match? @name "^(assert|refute)"))
((call target: (identifier) @_macro (arguments . (alias) @name)) @import (#any-of? @_macro "alias" "import" "require"))
(string) @string
(interpolation) @interpolation
