(function_definition) @function
((function_definition name: (_) @is_test) (#match? @is_test "^test[_A-Z]"))
(((command name: (_) @_name . argument: (_) @title) @test . (compound_statement) @body) (#eq? @_name "@test"))
((command name: (_) @_name) @skip_call (#any-of? @_name "skip" "startSkipping"))
((command name: (_) @name) @assertion (#match? @name "^(assert|refute|fail$)"))
(test_command) @assertion
((command name: (_) @_name . argument: [(word) @name (string) @title (raw_string) @title]) @import (#any-of? @_name "load" "source" "."))
[(string) (raw_string)] @string
(string [(simple_expansion) (expansion) (command_substitution) (arithmetic_expansion)] @interpolation)
