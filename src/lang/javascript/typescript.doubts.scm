; Follows `javascript.doubts.scm`.
(non_null_expression) @suppression
((as_expression) @suppression (#match? @suppression "as (any|unknown|never|string|number)\\b"))
((type_annotation) @suppression (#match? @suppression "^: *(any(\\[\\])?|Promise<any>)$|\\| *any$"))
