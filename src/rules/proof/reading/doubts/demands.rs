//! The separate things that a spec asks of the code: its criteria, or else the items and sentences that stand for them.

use std::sync::LazyLock;

use regex::{Regex, regex};

use super::code::Diff;
use super::functions::Changed;
use super::wording::name_parts;
use crate::lang::commands::runs_tests;
use crate::model::names::Names;

/// Text under other headings gives reasons, bounds or checks.
const HEADINGS_THAT_ASK: Names = Names("requirement* behavio* goal task rules spec specification");
/// A list that comes after one of these is not a list of wishes.
const NOT_WISHES: Names = Names("not non out later future currently today fails background bounds");
const CHECKS: Names = Names("typecheck* check checks lint* build test tests suite ci");

/// About what is so already, or is to go.
static NOT_NEW: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(still|(as|than|did|worked) before|unchanged|remain\w*|continue\w*|gone|removed|deleted|no longer|keep\w* (\w+ing|its|their|the same))\b";
    Regex::new(pattern).expect("a fixed pattern")
});
pub static ITEM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)^ ?([-*+]|\d+[.)]) +(\[[ xX]\] +)?").expect("a fixed pattern"));

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A criterion, or an item of a list.
    Item,
    /// An item such as "Step 3: Write the guide", whose words need not be in the code.
    Step,
    /// A sentence about a function that is new.
    Sentence,
    /// A sentence about old code, which may describe the bug.
    Account,
}

pub struct Demand {
    pub text: String,
    pub form: Form,
    /// The spec says which tests prove it.
    pub has_tests: bool,
}

impl Demand {
    pub fn is_new(&self) -> bool {
        !NOT_NEW.is_match(&self.text)
    }
}

/// Without criteria, a spec's items are demands only if it names a function that the change wrote.
pub fn of(diff: &Diff, changed: &[Changed]) -> Vec<Demand> {
    let criteria = diff.state.plan.criteria.iter().filter(|it| !only_names_a_check(&it.text));
    let criteria =
        criteria.map(|it| Demand { text: it.text.clone(), form: Form::Item, has_tests: !it.tests.is_empty() });
    let criteria = Vec::from_iter(criteria);
    let named = Vec::from_iter(changed.iter().filter(|it| diff.spec.has_code(it.now.name())));
    if !diff.state.plan.criteria.is_empty() || named.is_empty() && diff.state.is_described() {
        return criteria;
    }
    let of_items = if named.is_empty() { Form::Account } else { Form::Item };
    let is_new = !named.is_empty() && named.iter().all(|it| it.was.is_none());
    let of_sentences = if is_new { Form::Sentence } else { Form::Account };
    let (mut demands, mut is_wished) = (Vec::new(), true);
    let demand = |text: &str, form| Demand { text: text.trim().into(), form, has_tests: false };
    for block in blocks(diff.spec.lines()) {
        if let Some(marker) = ITEM.find(&block) {
            let item = &block[marker.end()..];
            let is_a_step = of_items == Form::Item && regex!(r"(?i-u)^[*_]*step \d").is_match(item);
            let form = if is_a_step { Form::Step } else { of_items };
            demands.extend((is_wished && !only_names_a_check(item)).then(|| demand(item, form)));
        } else {
            let sentences = Vec::from_iter(block.split_inclusive(". "));
            is_wished = !sentences.last().is_some_and(|it| name_parts(it).iter().any(|word| NOT_WISHES.has(word)));
            demands.extend(
                sentences.iter().filter(|it| !it.ends_with(':') || is_wished).map(|it| demand(it, of_sentences)),
            );
        }
    }
    demands
}

/// "Typecheck passes" and "Verify in browser" ask for nothing in the code.
fn only_names_a_check(item: &str) -> bool {
    let outcome = regex!(r"(?i)^((?:[^ ,]+ ){1,4})(pass|passes|succeeds|is green|is clean)[ .!*]*$").captures(item);
    let is_a_check =
        |subject: &str| runs_tests(&subject.replace('`', "")) || name_parts(subject).iter().any(|it| CHECKS.has(it));
    outcome.is_some_and(|it| is_a_check(&it[1])) || regex!(r"(?i-u)^verify in (the )?browser").is_match(item)
}

/// Each paragraph or item on one line.
fn blocks(lines: &[String]) -> Vec<String> {
    let (mut blocks, mut asks) = (vec![String::new()], true);
    for line in lines {
        if line.starts_with("##") {
            let heading = name_parts(line);
            asks = heading.iter().any(|it| HEADINGS_THAT_ASK.has(it)) && !heading.iter().any(|it| NOT_WISHES.has(it));
        }
        let is_text = asks && !line.trim().is_empty() && !line.starts_with(['#', '>', '|']) && !line.starts_with("```");
        blocks.extend((!is_text || ITEM.is_match(line)).then(String::new));
        blocks.last_mut().filter(|_| is_text).into_iter().for_each(|it| *it += &format!("{} ", line.trim()));
    }
    blocks.iter().map(|it| it.trim_end().to_owned()).filter(|it| !it.is_empty()).collect()
}
