[(method) (singleton_method)] @function
[(class) (module)] @group
((method name: (_) @is_test) (#match? @is_test "^test_"))
((call method: (_) @_method arguments: (argument_list . (string) @title) block: (_) @body) @test
  (#match? @_method "^([xf]?(it|specify|example|scenario)|test|should)$"))
((call method: (_) @_method arguments: (argument_list . (_) @title) block: (_) @body) @group (#match? @_method "^[xf]?(describe|context|feature)$"))
((call method: (_) @skip) (#match? @skip "^x(it|specify|example|scenario|describe|context|feature)$"))
((argument_list [(simple_symbol) (pair)] @skip) (#match? @skip "^(:skip|skip:)") (#not-match? @skip "false$"))
((argument_list [(simple_symbol) (pair)] @expected_to_fail) (#match? @expected_to_fail "^(:pending|pending:)"))
([(call !receiver method: (_) @_method) @skip_call (body_statement (identifier) @_method @skip_call)] (#any-of? @_method "skip" "pending" "omit"))
((call method: (_) @name) @assertion (#match? @name "^(assert|refute|must_|wont_|expect$)"))
((call method: (_) @_method arguments: (argument_list . (_) @title)) @import (#any-of? @_method "require" "require_relative"))
(string) @string
(interpolation) @interpolation
