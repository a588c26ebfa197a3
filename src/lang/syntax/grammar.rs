//! A language's parser and query, and the capture names that all queries share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use tree_sitter::{Language, Query};

use crate::model::names::Names;

/// What a query says of a node, as in `@is_test`. Captures that start with `_` only serve the query's predicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    // Definitions. Of several for one node, the first counts.
    Test,
    /// A class, module or `describe`. Its mark covers the tests in it.
    Group,
    Function,
    /// Any other definition that may have documentation, or serve tests.
    Item,
    // Signs. Each belongs to the nearest definition around it, unless it lies inside that one's body.
    /// Makes a function a test.
    IsTest,
    /// Puts a definition in a source file on the test side.
    TestSide,
    Skip,
    ExpectedToFail,
    /// Documentation, which may hold tests.
    Doc,
    /// The same, inside the body of what it documents.
    InnerDoc,
    // Statements.
    Assertion,
    Import,
    /// A call that skips the running test. It is a mark only where the test starts with it.
    SkipCall,
    /// A call that skips it on some condition, and so is no mark.
    Assumption,
    /// Part of the definition that follows it, such as a decorator.
    Attribute,
    /// Wraps tests and does nothing itself, such as a `package` line.
    Frame,
    /// The runner's part of a configuration file.
    Settings,
    /// The name of a type, constant, field or parameter, where it is declared.
    Declared,
    /// Says something about code without changing what it does, such as a type or a lint's level.
    Annotation,
    // From here on, a capture gives no element. These three replace the fields `name` and `body` of a pattern's node.
    Name,
    /// A name that an expression gives. Whatever is computed becomes a placeholder, such as `${count}`.
    Title,
    /// For an import, the member that it takes from the module.
    Body,
    // Tokens.
    String,
    Interpolation,
    /// Means nothing, like a comment or a pair of parentheses that a formatter may add.
    Layout,
    /// A comment that does mean something.
    Directive,
}

#[derive(Debug)]
pub struct Grammar {
    pub extensions: Names,
    pub language: fn() -> Language,
    pub query: &'static str,
    /// A second query, for the doubts that read the diff. Its captures are listed in `constructs.rs`.
    pub doubts: &'static str,
    /// Rewrites a dialect into text of the same length that the parser knows.
    pub prepare: fn(&str) -> String,
    /// The tests in a piece of documentation.
    pub examples: fn(&str) -> String,
    /// A regular expression that matches wherever tests may begin among source. Other source need not be parsed.
    pub inline_tests: Option<&'static str>,
}

impl Capture {
    pub(super) fn named(name: &str) -> Option<Self> {
        (!name.starts_with('_')).then(|| serde_json::from_value(name.into()).expect("a shared capture name"))
    }

    pub(super) fn is_definition(self) -> bool {
        matches!(self, Self::Test | Self::Group | Self::Function | Self::Item)
    }
}

impl Grammar {
    pub const fn new(
        extensions: &'static str,
        language: fn() -> Language,
        query: &'static str,
        doubts: &'static str,
    ) -> Self {
        let extensions = Names(extensions);
        Self {
            extensions,
            language,
            query,
            doubts,
            prepare: str::to_owned,
            examples: |_| String::new(),
            inline_tests: None,
        }
    }

    /// Compiles both queries, for a caller that has time now and will have none later.
    pub fn prepare_queries(&self) {
        [self.query, self.doubts].into_iter().for_each(|query| drop(self.compiled(query)));
    }

    /// Compiling takes longer than parsing a file, so it is done on first use, and once.
    pub(super) fn compiled(&self, query: &'static str) -> Arc<Query> {
        static COMPILED: Mutex<BTreeMap<[&str; 2], Arc<Query>>> = Mutex::new(BTreeMap::new());
        let compile = || Arc::new(Query::new(&(self.language)(), query).expect("a fixed query"));
        COMPILED.lock().expect("no query failed").entry([self.extensions.0, query]).or_insert_with(compile).clone()
    }
}
