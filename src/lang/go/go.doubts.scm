(comment) @comment
[(interpreted_string_literal) (raw_string_literal) (int_literal) (float_literal)] @literal
(binary_expression operator: ["==" "!="]) @compared
[(binary_expression) (index_expression index: (_) @key)] @operation
(call_expression function: (_) @key) @call
(keyed_element . (_) @key) @entry
[(short_var_declaration) (assignment_statement) (var_spec) (const_spec)] @assigned
((call_expression function: (_) @_callee) @raise (#any-of? @_callee "panic" "errors.New" "fmt.Errorf"))
(if_statement condition: (_) @key) @branch
(expression_case value: (_) @key) @case
(return_statement) @returned
(parameter_declaration name: (_) @parameter)
(for_statement (range_clause right: (_) @key)) @loop
((call_expression function: (_) @key) @abort (#match? @key "^(panic|os\\.Exit|log\\.(Fatal|Panic)\\w*)$"))

((defer_statement) @catch_all (#match? @catch_all "\\brecover\\(\\)") (#not-match? @catch_all "[eE]rr\\w* =|<-|\\(\\w+, r\\)"))
((if_statement) @skips_item (#match? @skips_item "^if \\w*[eE]rr != nil \\{\\s*(//.*\\s*)?continue\\s*(//.*\\s*)?\\}$"))
((if_statement) @catch_all (#match? @catch_all "^if \\w*[eE]rr != nil \\{\\s*(//.*\\s*)?return (0|\"\"|nil|[\\w.\\[\\]]+\\{\\}), nil\\s*(//.*\\s*)?\\}$"))
([(short_var_declaration) (assignment_statement)] @skips_item (#match? @skips_item "^\\w+, _ :?= \\w+\\.(Atoi|Parse\\w*)\\("))
((keyed_element) @unsafe (#match? @unsafe "^InsecureSkipVerify: *true$"))
((call_expression) @unsafe (#match? @unsafe "^rand\\.Seed\\(\\d+\\)$"))

((call_expression) @knows_tests (#match? @knows_tests "^testing\\.Testing\\(\\)$"))
((interpreted_string_literal) @knows_tests (#match? @knows_tests "^.(-?test\\.(v|run)?|\\.test|_test\\.go).$"))
((selector_expression) @reads_stack (#match? @reads_stack "^(runtime\\.(Callers?|Stack)|debug\\.Stack)$"))
((method_declaration name: (_) @_name body: (_) @_body) @rigged_equality
  (#any-of? @_name "Equal" "Equals" "Is") (#match? @_body "^\\{\\s*return true\\s*\\}$"))

((comment) @suppression (#match? @suppression "^// ?(nolint|lint:(file-)?ignore|#nosec|revive:disable)|^//go:build ignore"))
((assignment_statement) @suppression (#match? @suppression "^_(, _)* = "))

((if_statement condition: (_) @exact consequence: (_) @_body)
  (#match? @_body "^\\{\\s*(//.*\\s*)*\\w+\\.(Error|Fatal|Fail)")
  (#match? @exact " != |^!\\w+\\.(\\w*Equal|Is|As)\\(") (#not-match? @exact "^\\w*[eE]rr\\w* != nil$| && "))
((call_expression function: (_) @_callee) @exact
  (#match? @_callee "^(assert|require|is|s|suite)\\.(Equal(Values|Error)?|Exactly|Error(Is|As|Contains)|JSONEq|DeepEqual|ElementsMatch)f?$|^assertEqual$"))
