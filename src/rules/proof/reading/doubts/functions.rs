//! The product's functions, and which of them the change wrote.

use super::code::{Code, Place, holds, squeezed};
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::lang::syntax::{Capture, Element};
use crate::model::names::Names;
use crate::model::text::{find_word, words};

/// Parameters that a function gets whether it needs them or not.
const IMPLIED: Names = Names("self cls this ctx context");

#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub code: &'a Code,
    pub element: &'a Element,
}

pub struct Changed<'a> {
    pub now: Function<'a>,
    /// The function of that name before the change.
    pub was: Option<Function<'a>>,
}

pub fn of(code: &Code) -> impl Iterator<Item = Function<'_>> {
    let all = code.has_product().then(|| code.source.all(Capture::Function));
    all.into_iter().flatten().filter(|it| code.is_product(&it.range)).map(move |element| Function { code, element })
}

pub fn all(files: &[Code]) -> impl Iterator<Item = Function<'_>> {
    files.iter().flat_map(of)
}

/// Those that are new or edited. One that was only moved or reformatted is neither.
pub fn changed<'a>(old: &'a [Code], new: &'a [Code]) -> Vec<Changed<'a>> {
    let mut old: Vec<_> = all(old).collect();
    let mut new: Vec<_> = all(new).collect();
    let mut take = |is_it: &dyn Fn(&Function) -> bool| old.iter().position(is_it).map(|at| old.remove(at));
    new.retain(|now| {
        let text = now.whole().text();
        let is_alike = |was: &str| was == text || squeezed(was) == squeezed(text);
        take(&|was| was.name() == now.name() && is_alike(was.whole().text())).is_none()
    });
    new.into_iter().map(|now| Changed { now, was: take(&|was| was.name() == now.name()) }).collect()
}

impl<'a> Function<'a> {
    pub fn name(self) -> &'a str {
        &self.element.name
    }

    pub fn whole(self) -> Place<'a> {
        self.code.at(&self.element.range)
    }

    pub fn header(self) -> Place<'a> {
        self.code.at(&(self.element.range.start..self.element.body.start))
    }

    pub fn body(self) -> Place<'a> {
        self.code.at(&self.element.body)
    }

    pub fn holds(self, place: &Place) -> bool {
        self.code.path == place.code.path && holds(&self.element.range, &place.range)
    }

    pub fn within(self, kind: Kind) -> impl Iterator<Item = &'a Construct> {
        self.code.within(&self.element.body, kind)
    }

    pub fn callees(self) -> impl Iterator<Item = &'a str> {
        self.within(Kind::Call).map(move |it| self.code.callee(it))
    }

    /// Several of one name are an interface's, and each need not use all that it gets.
    pub fn is_the_only_one(self, files: &[Code]) -> bool {
        all(files).filter(|it| it.name() == self.name()).count() == 1
    }

    /// Without a receiver, and without those that are taken apart at once.
    pub fn parameters(self) -> Vec<&'a str> {
        self.all_parameters().into_iter().filter(|name| !IMPLIED.has(name)).collect()
    }

    pub fn all_parameters(self) -> Vec<&'a str> {
        let header = self.header();
        let after_name = header.range.start + find_word(header.bare(), self.name()).next().unwrap_or(0);
        let written = self.code.within(&(after_name..header.range.end), Kind::Parameter);
        let written = written.map(|it| self.code.bare(&it.range)).filter(|it| !it.starts_with(['{', '[']));
        written.filter_map(|it| words(it).next()).collect()
    }

    /// To name a parameter in a comment, or only to quiet a linter, is not to read it.
    pub fn reads(self, parameter: &str) -> bool {
        let (body, start) = (self.body().text(), self.element.body.start);
        let is_read = |at: usize| {
            let is_quieted = ["_ = ", "void ", "del "].iter().any(|it| body[..at].ends_with(it))
                && !body[at + parameter.len()..].starts_with(['.', '(']);
            !is_quieted && !self.within(Kind::Comment).any(|it| it.range.contains(&(start + at)))
        };
        parameter != "_" && find_word(body, parameter).any(is_read) || self.body().has(Names("arguments locals super"))
    }
}
