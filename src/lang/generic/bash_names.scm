(function_definition name: (_) @name)
; Any word may be a script that is run or sourced.
[(word) (string) (raw_string)] @loads
