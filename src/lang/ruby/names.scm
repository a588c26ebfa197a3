(class name: (_) @name)
; A module with nothing but classes in it is a namespace, which many files share.
(module name: (_) @name body: (_ [(method) (singleton_method) (singleton_class) (assignment) (call)]))
(program [(method name: (_) @name) (assignment left: (constant) @name)])
(superclass) @supertype
((call method: (_) @_method arguments: (argument_list (string) @loads)) (#any-of? @_method "require" "require_relative" "load" "autoload"))
