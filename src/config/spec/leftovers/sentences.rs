//! All of a spec's text, sentence by sentence, with what the titles above each one announce.

use regex::regex;

use super::demands::{self, Demand, Likelihood};
use crate::config::source::Document;
use crate::config::spec::outline::{Block, Shape, entry_name};
use crate::config::spec::topics::is_step;
use crate::config::spec::wording::{SpecText, is_in};

/// The level of a label. Those in lists lie deeper still.
const LABEL_LEVEL: usize = 100;

pub struct Sentence<'a> {
    pub at: usize,
    pub block: &'a Block,
    pub text: SpecText,
    pub announced: Option<Demand>,
}

pub fn of<'a>(document: &Document, blocks: &'a [Block]) -> Vec<Sentence<'a>> {
    let (mut all, mut titles) = (Vec::new(), Vec::<(usize, Demand)>::new());
    for block in blocks {
        // Each text with the number of lines that it lies below the block's first.
        let (level, texts): (_, Vec<_>) = match &block.shape {
            Shape::Heading(level, text) => (Some(*level), vec![(0, text.clone())]),
            Shape::Line(line) => (Some(LABEL_LEVEL + block.depth), vec![(0, line.text.clone())]),
            Shape::Row { cells, .. } => (None, cells.iter().map(|it| (0, it.clone())).collect()),
            Shape::Code { language, text } if is_in(language, "|text|txt|yaml|yml") && block.script().is_none() => {
                // A branch of a drawn tree starts with a path, whatever its look.
                let marked = |line: &str| {
                    let name = entry_name(line);
                    let is_a_branch =
                        regex!(r"[|+`]--|[├└]|[[:^ascii:]]{3}").is_match(&line[..line.len() - name.len()]);
                    SpecText::with_spans(&regex!("^[^ `]+").replace(name, if is_a_branch { "`$0`" } else { "$0" }))
                };
                (None, text.lines().map(marked).enumerate().collect())
            }
            _ => continue,
        };
        let title = level.map(|level| (level, &texts[0].1));
        // Tasks often follow "Constraints" at a deeper level.
        let is_task = title.is_some_and(|(level, text)| level < LABEL_LEVEL && is_step(text.mask()));
        titles.retain(|(above, _)| level.is_none_or(|level| *above < level) && !is_task);
        let announced = titles.last().map(|(_, demand)| *demand);
        let is_bold = block.line().is_some_and(|it| it.bold_end == Some(it.text.mask().len()));
        // "Stop and ask before you go on if:" is a limit, and so is each of its items.
        let by_grammar = |text: &SpecText| {
            let is_sure = text
                .sentences()
                .last()
                .and_then(|it| demands::limit(it, false))
                .is_some_and(|it| it <= Likelihood::Low);
            (is_sure && block.paragraph().is_some()).then_some(Demand::Limit)
        };
        if let Some((level, text)) =
            title.filter(|(level, it)| *level < LABEL_LEVEL || is_bold || it.mask().ends_with(':'))
            && let Some(demand) = demands::of_title(&text.wording()).or_else(|| by_grammar(text))
        {
            titles.push((level, announced.filter(|_| demand == Demand::Path).unwrap_or(demand)));
            // What a bare title announces is judged where it stands.
            if !text.mask().contains('`') && text.wording().is_within(3) && demands::of_title(&text.wording()).is_some()
            {
                continue;
            }
        }
        for (first, text) in texts {
            // A `<br>` in a cell starts no line of the file.
            let is_a_row = matches!(block.shape, Shape::Row { .. });
            let place =
                |line| if first + line == 0 || is_a_row { block.at } else { document.below(block.at, first + line) };
            let sentences = text.sentences_by_line().into_iter();
            all.extend(sentences.map(|(line, text)| Sentence { at: place(line), block, text, announced }));
        }
    }
    all
}
