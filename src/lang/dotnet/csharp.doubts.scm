(comment) @comment
[(string_literal) (verbatim_string_literal) (interpolated_string_expression) (integer_literal) (real_literal)] @literal
[(binary_expression operator: ["==" "!="]) (constant_pattern)] @compared
[(binary_expression) (attribute)] @operation
[(invocation_expression function: (_) @key) (object_creation_expression type: (_) @key)] @call
[(variable_declarator) (assignment_expression)] @assigned
[(throw_statement) (throw_expression)] @raise
[(if_statement condition: (_) @key) (conditional_expression condition: (_) @key)] @branch
[(switch_section . (_) @key) (switch_expression_arm . (_) @key (_) @returned .)] @case
[(return_statement) (arrow_expression_clause)] @returned
(parameter name: (_) @parameter)
(foreach_statement right: (_) @key) @loop
(catch_clause (catch_declaration)? @key) @handler

((catch_clause (catch_declaration name: (_) @key)?) @catch_all (#match? @catch_all "^catch\\s*(\\{|\\((System\\.)?Exception\\b[^)]*\\)\\s*\\{)"))
((invocation_expression) @sleep (#match? @sleep "^Task\\.Delay\\("))
((object_creation_expression) @placeholder (#match? @placeholder "^new (System\\.)?NotImplementedException"))

((string_literal) @knows_tests (#match? @knows_tests "(?i)^.(xunit|nunit|testhost)"))
((object_creation_expression) @reads_stack (#match? @reads_stack "^new [\\w.]*Stack(Trace|Frame)\\("))
((method_declaration) @rigged_equality (#match? @rigged_equality "bool Equals\\([^)]*\\)\\s*(=> true;|\\{\\s*return true;\\s*\\})$"))

((preproc_pragma) @suppression (#match? @suppression "warning disable"))
((attribute_list) @suppression (#match? @suppression "SuppressMessage|ExcludeFromCodeCoverage"))

((invocation_expression function: (_) @_callee) @exact
  (#match? @_callee "Assert\\.((Are)?(Equal|Same)|Throws\\w*<\\w+Exception>)$|^Is\\.EqualTo$|\\.Should(\\(\\)\\s*\\.)?Be$"))
