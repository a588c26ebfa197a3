//! Imports, assertions and declarations as whole statements, for comparing two versions of a file.

use std::collections::BTreeSet;
use std::ops::Range;

use super::grammar::Capture;
use super::outline::rewrite;
use super::source::Source;
use crate::model::hash::hash_parts;
use crate::model::names::Names;
use crate::model::text::words;

/// A name that a file gives to something which other files can use.
pub struct Declaration<'a> {
    pub name: &'a str,
    pub range: Range<usize>,
    /// It lies in no other definition, as a method or a parameter does.
    pub is_top_level: bool,
}

impl Source {
    /// The tokens that are written in `range`, without comments and layout. A string is one token, and has a `"`.
    pub fn leaves(&self, range: &Range<usize>) -> impl Iterator<Item = (&Range<usize>, &str)> + use<'_> {
        self.tokens(range).filter(|(_, token)| !token.starts_with('\u{1}'))
    }

    pub fn code(&self, range: &Range<usize>) -> Vec<&str> {
        self.leaves(range).map(|(_, token)| token).collect()
    }

    pub fn whole(&self) -> Range<usize> {
        0..self.text.len()
    }

    /// Whether both parse, and differ by no more than comments and layout.
    pub fn reads_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.is_readable().then(|| it.hash(&it.whole(), &(0..0))));
        own.is_some() && own == others
    }

    /// Each import, and each line that only says which package the file is in.
    pub fn imports(&self) -> Vec<Range<usize>> {
        let imports: Vec<_> = self.all(Capture::Import).map(|it| it.range.clone()).collect();
        let is_one_statement = |frame: &Range<usize>| {
            let has_one_import = imports.iter().filter(|it| frame.contains(&it.start)).count() <= 1;
            let is_attribute = self.all(Capture::Attribute).any(|it| it.range == *frame);
            has_one_import && !is_attribute && self.slice(frame).contains(' ')
        };
        let frames = self.all(Capture::Frame).map(|it| it.range.clone()).filter(is_one_statement);
        let mut statements: Vec<_> = frames.chain(imports.iter().cloned()).collect();
        statements.sort_by_key(|it| (it.start, std::cmp::Reverse(it.end)));
        statements.dedup_by(|inner, outer| inner.end <= outer.end);
        statements
    }

    /// Each assertion in `range`, with the calls that are chained to it. For one that only reports a failure, as in
    /// `if got != 3 { t.Fail() }`, it is the `if` with its condition.
    pub fn assertions(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let nodes: Vec<_> = self.tokens(range).map(|(at, _)| at).collect();
        let leaves: Vec<_> = self.leaves(range).collect();
        let after = |end: usize| leaves.get(leaves.partition_point(|(at, _)| at.start < end)).map(|(_, it)| *it);
        let chained = |call: &Range<usize>| {
            let longer = nodes.iter().filter(|it| it.start == call.start);
            longer.fold(call.clone(), |chain, node| match after(chain.end) {
                Some("." | "(" | "->") if node.end > chain.end => (*node).clone(),
                _ => chain,
            })
        };
        let condition = |call: &Range<usize>| {
            let before = leaves.partition_point(|(at, _)| at.start < call.start);
            let (brace, _) = leaves.get(before.checked_sub(1)?).filter(|(_, token)| *token == "{")?;
            let around = nodes.iter().find(|it| it.start < brace.start && call.end < it.end)?;
            let is_report = Names("*Error *Errorf *Fatal *Fatalf *Fail *FailNow fail")
                .has(self.slice(call).split('(').next().unwrap_or_default());
            (is_report && self.leaves(around).next()?.1 == "if").then_some(around.start..brace.start)
        };
        let inside = self.all(Capture::Assertion).filter(|it| range.contains(&it.range.start));
        let mut found: Vec<_> = inside.map(|it| condition(&it.range).unwrap_or_else(|| chained(&it.range))).collect();
        found.dedup_by(|inner, outer| inner.end <= outer.end);
        found
    }

    /// Its functions, types, constants, fields and parameters. What is local to a function is left out.
    pub fn declarations(&self) -> Vec<Declaration<'_>> {
        let imports = self.imports();
        let mut found = Vec::new();
        for element in &self.parsed().elements {
            let range = element.range.clone();
            let name = match element.kind {
                Capture::Function | Capture::Group | Capture::Item => element.name.as_str(),
                Capture::Declared => self.slice(&range),
                _ => continue,
            };
            let is_member = element.kind == Capture::Declared && self.text[..range.start].ends_with('.');
            let is_local = self
                .owners(element)
                .any(|it| matches!(it.kind, Capture::Function | Capture::Test) && it.body.contains(&range.start));
            // A query may capture one name both as a function's and by itself.
            let is_repeat = self.owners(element).next().is_some_and(|owner| owner.name_range == range);
            let is_imported = imports.iter().any(|it| it.contains(&range.start));
            if words(name).eq([name]) && (is_member || !is_local) && !is_repeat && !is_imported {
                found.push(Declaration { name, range, is_top_level: element.owner == Some(0) });
            }
        }
        found
    }

    /// What a caller has to know of a declaration: all but the bodies of functions.
    pub fn signature(&self, Declaration { name, range, .. }: &Declaration) -> Vec<&str> {
        let rest_of_line = self.text[range.end..].find('\n').map_or(self.text.len(), |at| range.end + at);
        let end = if self.slice(range) == *name { rest_of_line } else { range.end };
        let functions = self.all(Capture::Function).filter(|it| range.contains(&it.body.start));
        let bodies: Vec<_> = functions.map(|it| &it.body).collect();
        let outside =
            self.leaves(&(range.start..end)).filter(|(at, _)| !bodies.iter().any(|it| it.contains(&at.start)));
        outside.map(|(_, token)| token).collect()
    }

    /// A hash that stays when only comments, layout or the order of imports change. `None` where it does not parse.
    pub fn meaning(&self) -> Option<String> {
        self.meaning_without(&BTreeSet::new())
    }

    /// As [`meaning`](Self::meaning), with no regard to annotations, or to the imports that only they need.
    pub fn meaning_without_annotations(&self) -> Option<String> {
        let annotations: Vec<_> = self.all(Capture::Annotation).map(|it| (it.range.clone(), String::new())).collect();
        let mut types: BTreeSet<&str> = annotations.iter().flat_map(|(range, _)| words(self.slice(range))).collect();
        let bare = Self::new(rewrite(&self.text, annotations), self.grammar);
        for (_, used) in bare.outside(&bare.imports()) {
            types.remove(used);
        }
        bare.meaning_without(&types).filter(|_| self.is_readable())
    }

    fn meaning_without(&self, types: &BTreeSet<&str>) -> Option<String> {
        let statements = self.imports();
        let mut imported = BTreeSet::new();
        for statement in &statements {
            let parts = self.all(Capture::Import).filter(|it| it.range == *statement && !it.body.is_empty());
            let members: Vec<_> = parts.map(|it| format!("{} {}", it.name, self.slice(&it.body))).collect();
            let is_plain = !members.is_empty() && !words(self.slice(statement)).any(|it| it == "as");
            imported.extend(if is_plain { members } else { vec![self.code(statement).join(" ")] });
        }
        imported.retain(|import| !words(import).last().is_some_and(|name| types.contains(name)));
        let code = Self::new(
            rewrite(&self.text, statements.into_iter().map(|it| (it, String::new())).collect()),
            self.grammar,
        );
        let hash = code.hash(&code.whole(), &(0..0));
        self.is_readable().then(|| hash_parts(imported.into_iter().chain([hash])))
    }

    /// The leaves that lie in none of `ranges`.
    pub fn outside<'a>(&'a self, ranges: &[Range<usize>]) -> Vec<(&'a Range<usize>, &'a str)> {
        let mut is_left_out = vec![false; self.text.len() + 1];
        ranges.iter().for_each(|range| is_left_out[range.clone()].fill(true));
        self.leaves(&self.whole()).filter(|(at, _)| !is_left_out[at.start]).collect()
    }

    /// Its leaves without imports and annotations. Where these differ, so does each meaning, which takes longer to tell.
    pub fn bare_code(&self) -> Vec<&str> {
        let annotations = self.all(Capture::Annotation).map(|it| it.range.clone());
        self.outside(&annotations.chain(self.imports()).collect::<Vec<_>>())
            .into_iter()
            .map(|(_, token)| token)
            .collect()
    }
}
