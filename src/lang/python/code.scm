(function_definition name: (_) @name body: (_) @body) @function
((function_definition name: (_) @_name) @closure (#match? @_name "^__(init|new|init_subclass|getattr|getattribute|setattr|del)__$"))
(lambda) @closure
((return_statement (_) @result) (#not-eq? @result "None"))
(yield) @result
(module (_) @top)
(module (expression_statement (assignment left: [(identifier) @state (attribute attribute: (_) @state)])))
(class_definition body: (block (expression_statement (assignment left: (identifier) @state right: [(list) (dictionary) (set) (integer)]))))
(default_parameter name: (_) @state value: [(list) (dictionary) (set) (call)])
(global_statement (identifier) @state)
[(expression_statement) (return_statement) (delete_statement) (break_statement) (continue_statement) (if_statement)
 (for_statement) (while_statement) (with_statement) (try_statement) (match_statement)] @statement
(expression_statement . [(string) (concatenated_string) (ellipsis)] .) @uncounted
((expression_statement (call function: (_) @_callee)) @uncounted
  (#match? @_callee "(?i)^((\\w+\\.)*_*(log|logger|logging)\\.\\w+|(warnings\\.)?warn)$"))
((if_statement condition: (_) @_condition) @uncounted (#match? @_condition "^__name__ ==|TYPE_CHECKING$"))
((function_definition body: (_) @_body) @uncounted (#eq? @_body "..."))
