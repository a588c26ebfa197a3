//! Spoiling a function: rewriting it so that it still builds, and is wrong.
//!
//! A language's query finds the functions, and its [`Spoiler`] gives the text to put into one. The function's own text
//! always stays, so its imports are still used, and a test that only reads the source notices nothing.

use std::collections::BTreeMap;
use std::ops::Range;

use super::syntax::Source;
use super::syntax::outline::rewrite;
use crate::model::names::Names;
use crate::model::spoiling::Way;

/// What spoiled functions return. The number fits every numeric type, and is too large for a percentage.
pub const NUMBER: &str = "113";
pub const TEXT: &str = "\"spoiled\"";

#[derive(Debug)]
pub struct Spoiler {
    pub extensions: Names,
    /// Its captures:
    ///
    /// | capture | what it is |
    /// |---|---|
    /// | `@function`, with `@name`, `@body`, `@type` | a function; several patterns may each give a part |
    /// | `@closure` | a function that is not spoiled by itself, such as a constructor or a lambda |
    /// | `@result` | a value that the function around it returns |
    /// | `@top` | a statement at the top of the file, before which a helper can stand |
    /// | `@state` | the name of a variable that outlasts a call |
    /// | `@statement`, `@uncounted` | a statement, and one of those that a test need not run |
    pub query: &'static str,
    /// Goes at the start of a spoiled file, to keep linters and type checkers quiet.
    pub header: &'static str,
    /// Defines what spoiled functions call.
    pub helper: &'static str,
    pub returns_nothing: fn(&Function) -> bool,
    /// `None` where the function cannot be spoiled in that way.
    pub insertions: fn(&Function, Way) -> Option<Insertions>,
    /// What a failure says when the test only lacked a name, or met a stub.
    pub missing_names: &'static [&'static str],
}

/// Text to put in, and where.
pub type Insertions = Vec<(usize, String)>;

#[derive(Clone, Debug, Default)]
pub struct Function<'a> {
    /// Empty for an anonymous one.
    pub name: &'a str,
    pub range: Range<usize>,
    pub body: Range<usize>,
    /// The type that it is declared to return.
    pub returns: &'a str,
    pub results: Vec<Range<usize>>,
    /// The whole file's.
    pub text: &'a str,
    top: usize,
}

/// What a spoiler's query found in one file.
#[derive(Default)]
pub struct Code<'a> {
    pub functions: Vec<Function<'a>>,
    pub state: Vec<Range<usize>>,
    /// Where each statement that a test should run starts.
    pub statements: Vec<usize>,
}

impl Spoiler {
    pub const NONE: Self = Self {
        extensions: Names::NONE,
        query: "",
        header: "",
        helper: "",
        returns_nothing: |function| function.results.is_empty(),
        insertions: |_, _| None,
        missing_names: &[],
    };

    pub fn read<'a>(&self, source: &'a Source) -> Code<'a> {
        let (mut functions, mut others) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for found in source.matches(self.query) {
            let part = |wanted| found.iter().find(|(name, _)| name == wanted).map(|(_, range)| range.clone());
            let Some(range) = part("function") else {
                found.into_iter().for_each(|(name, range)| others.entry(name).or_default().push(range));
                continue;
            };
            let blank = Function { range: range.clone(), text: &source.text, ..Function::default() };
            let function = functions.entry((range.start, range.end)).or_insert(blank);
            function.body = part("body").unwrap_or(function.body.clone());
            function.name = part("name").map_or(function.name, |it| source.slice(&it).trim_matches(['`', '"', '\'']));
            function.returns = part("type").map_or(function.returns, |it| source.slice(&it));
        }
        let mut all = |name: &str| others.remove(name).unwrap_or_default();
        let (closures, tops, uncounted) = (all("closure"), all("top"), all("uncounted"));
        let mut functions: Vec<Function> = functions.into_values().collect();
        for result in all("result") {
            let is_around = |range: &Range<usize>| range.start < result.start && result.end <= range.end;
            let closure = closures.iter().filter(|it| is_around(it)).map(|it| it.start).max();
            let owner = functions.iter_mut().rfind(|it| is_around(&it.range));
            owner
                .into_iter()
                .filter(|it| closure < Some(it.range.start))
                .for_each(|it| it.results.push(result.clone()));
        }
        functions.retain(|function| !function.body.is_empty() && !closures.contains(&function.range));
        for function in &mut functions {
            function.top = tops.iter().find(|top| top.contains(&function.range.start)).map_or(0, |top| top.start);
        }
        let counts = |statement: &Range<usize>| !uncounted.iter().any(|it| it.contains(&statement.start));
        Code {
            functions,
            state: all("state"),
            statements: all("statement").into_iter().filter(counts).map(|it| it.start).collect(),
        }
    }

    /// `text` with these of its functions spoiled.
    pub fn spoil(&self, text: &str, functions: &[(&Function, Way)]) -> String {
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        if text[start..].starts_with("#!/") {
            start = text.find('\n').map_or(text.len(), |at| at + 1);
        }
        let top = functions.iter().map(|(function, _)| function.top).min().unwrap_or(0).max(start);
        let own = functions.iter().flat_map(|(function, way)| (self.insertions)(function, *way)).flatten();
        let insertions = [(start, self.header.into()), (top, self.helper.into())].into_iter().chain(own);
        rewrite(text, insertions.map(|(at, text)| (at..at, text)).collect())
    }
}

impl Function<'_> {
    pub fn body_text(&self) -> &str {
        &self.text[self.body.clone()]
    }

    pub fn has_block(&self) -> bool {
        self.body_text().starts_with('{')
    }

    /// With `statement` first in its block.
    pub fn starting_with(&self, statement: &str) -> Insertions {
        vec![(self.body.start + 1, format!(" {statement} "))]
    }

    /// With `before` and `after` around what is in its block.
    pub fn enclosed(&self, before: &str, after: &str) -> Insertions {
        vec![(self.body.start + 1, before.into()), (self.body.end - 1, after.into())]
    }

    /// With each of its results negated.
    pub fn negated(&self) -> Insertions {
        self.results.iter().flat_map(|result| [(result.start, "!(".into()), (result.end, ")".into())]).collect()
    }
}

/// `Map` and `["K", "List<V>"]`, of `java.util.Map<K, List<V>>`.
pub fn generic_parts(written: &str) -> (&str, Vec<&str>) {
    let (path, inside) = written.trim().strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or((written, ""));
    (path.trim().rsplit([':', '.']).next().unwrap_or_default(), split_types(inside, ','))
}

/// Splits at each `separator` that is in no brackets.
pub fn split_types(list: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let is_between = move |it: char| {
        depth += i32::from("<([{".contains(it)) - i32::from(">)]}".contains(it));
        depth == 0 && it == separator
    };
    list.split(is_between).map(str::trim).filter(|part| !part.is_empty()).collect()
}
