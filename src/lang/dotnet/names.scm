[(class_declaration name: (_) @name)
 (struct_declaration name: (_) @name)
 (record_declaration name: (_) @name)
 (interface_declaration name: (_) @name)
 (enum_declaration name: (_) @name)
 (delegate_declaration name: (_) @name)]
(base_list) @supertype
; An extension method is called without the name of its class.
((method_declaration name: (_) @name parameters: (_) @_parameters) (#match? @_parameters "^\\(\\s*this\\s"))
