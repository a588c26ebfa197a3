(comment) @comment
[(string) (integer) (float)] @literal
(binary operator: ["==" "!="]) @compared
[(binary) (element_reference)] @operation
(call method: (_) @key) @call
(pair key: (_) @key) @entry
(assignment) @assigned
((call !receiver method: (_) @_method) @raise (#any-of? @_method "raise" "fail"))
((identifier) @raise (#eq? @raise "raise"))
[(if condition: (_) @key) (elsif condition: (_) @key) (if_modifier condition: (_) @key) (conditional condition: (_) @key)] @branch
(when pattern: (_) @key) @case
[(return) @returned (method body: (body_statement (_) @returned .))]
(method_parameters (_) @parameter)
((call receiver: (_) @key method: (_) @_method) @loop (#any-of? @_method "each" "all?"))
(rescue) @handler

((rescue variable: (exception_variable (_) @key)?) @catch_all (#match? @catch_all "^rescue( +(StandardError|Exception))? *(=>|\\n)"))
(rescue_modifier) @catch_all

([(call) (unary)] @knows_tests (#match? @knows_tests "^(Rails\\.env\\.test\\?|defined\\?[( ](RSpec|Minitest)\\)?)$"))
((identifier) @reads_stack (#any-of? @reads_stack "caller" "caller_locations"))
((method name: (_) @_name body: (_) @_body) @rigged_equality (#any-of? @_name "==" "eql?") (#eq? @_body "true"))
((class name: (_) @_class body: (body_statement (method name: (_) @_name) @own_equality))
  (#any-of? @_class "String" "Integer" "Float" "Array" "Hash" "Object") (#eq? @_name "=="))

((comment) @suppression (#match? @suppression "(rubocop|standard):(disable|todo)|:nocov:"))

((call method: (_) @_method) @exact (#match? @_method "^(assert_(equal|same|nil)|must_equal|eql?|equal)$"))
((call method: (_) @_method arguments: (argument_list (_) @exact)) (#any-of? @_method "assert_raises" "raise_error"))
