//! The report as a pull request's body. The pull request shows the diff itself.

use super::content::{GateCard, Mark, Report, Tone};
use super::grounds::Grounds;
use super::list::ListReport;
use crate::model::text::{count, fenced, markdown_inline};

/// GitHub refuses a body of more than 65,536 characters.
const ROOM: usize = 60_000;
const MOST_FILES: usize = 50;

pub fn markdown(report: &Report) -> String {
    let figures: Vec<_> = report.figures.iter().map(|it| format!("{} {}", inline(&it.value), it.label)).collect();
    let mut blocks = vec![
        format!("## {}", inline(&report.title)),
        format!("**{}** · {}", mark(&report.standing), figures.join(" · ")),
        inline(&report.exit_line),
    ];
    blocks.extend((!report.evidence.is_empty()).then(|| fenced(&report.evidence, "text")));
    blocks.extend(report.open_gate.iter().map(gate));
    blocks.extend((!report.criteria.is_empty()).then(|| criteria(report)));
    blocks.push(checks(report));
    blocks.extend(grounds(&report.grounds));
    blocks.extend(files(report));
    blocks.extend(report.past_gates.iter().map(gate));

    let log = table(
        ["pass", "changed", "tests said", "next"],
        report.log.iter().map(|row| row.each_ref().map(|it| inline(it))),
    );
    let facts: Vec<_> = report.facts.iter().map(|(name, fact)| format!("- {name}: {}", inline(fact))).collect();
    blocks.push(format!("<details><summary>Pass by pass</summary>\n\n{log}\n\n</details>"));
    blocks.push(format!("<details><summary>The run</summary>\n\n{}\n\n</details>", facts.join("\n")));
    blocks.extend(report.list.iter().flat_map(|list| list.markdown(3)));
    within_room(blocks)
}

pub fn list_markdown(list: &ListReport) -> String {
    within_room(list.markdown(2))
}

/// Whole blocks are dropped, since half of a fence would turn what follows into markup.
fn within_room(mut blocks: Vec<String>) -> String {
    let (all, mut used) = (blocks.len(), 0);
    blocks.retain(|block| {
        let fits = used + block.len() <= ROOM;
        used += if fits { block.len() + 2 } else { 0 };
        fits
    });
    if blocks.len() < all {
        blocks.push(format!("Left out for length: {}. `git loop report` has all.", count(all - blocks.len(), "part")));
    }
    blocks.join("\n\n") + "\n"
}

/// A forge would also notify whoever an `@name` names; a word joiner keeps it from reading one.
pub(super) fn inline(text: &str) -> String {
    let words = markdown_inline(text);
    let defused = words.char_indices().flat_map(|(at, character)| {
        let is_mention = character == '@' && !words[..at].ends_with(char::is_alphanumeric);
        [Some(character), is_mention.then_some('\u{2060}')]
    });
    defused.flatten().collect()
}

pub(super) fn mark(mark: &Mark) -> String {
    let sign = match mark.tone {
        Tone::Good => "✅ ",
        Tone::Bad => "❌ ",
        Tone::Wary => "⚠️ ",
        Tone::Quiet => "",
    };
    format!("{sign}{}", mark.word)
}

pub(super) fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("\n| {} |", row.join(" | "))).collect();
    format!("| {} |\n|{}{rows}", heading.join(" | "), "---|".repeat(N))
}

fn criteria(report: &Report) -> String {
    let mut rows = Vec::new();
    for criterion in &report.criteria {
        let mut text = inline(&criterion.text);
        if criterion.tests.is_empty() {
            rows.push([std::mem::take(&mut text), "no test is named".into(), String::new(), String::new()]);
        }
        for test in &criterion.tests {
            rows.push([std::mem::take(&mut text), inline(&test.name), mark(&test.before), mark(&test.after)]);
        }
    }
    format!("### Criteria\n\n{}", table(["criterion", "test", "before", "after"], rows.into_iter()))
}

fn checks(report: &Report) -> String {
    let said = |(verdict, summary): &(Mark, String)| match summary.is_empty() {
        true => mark(verdict),
        false => format!("{}: {}", mark(verdict), inline(summary)),
    };
    let rows = report.checks.iter().map(|check| {
        [check.command.as_deref().map_or("a hidden check".into(), inline), said(&check.before), said(&check.after)]
    });
    format!("### Checks\n\n{}", table(["check", "before", "after"], rows))
}

fn grounds(Grounds { points, doubts, last_words, .. }: &Grounds) -> Vec<String> {
    // A point starts with our own words, so it cannot be read as a heading or another list.
    let points: String = points.iter().map(|point| format!("\n- {}", inline(point))).collect();
    let rows = doubts.iter().map(|doubt| [doubt.pass.to_string(), inline(&doubt.sentence), mark(&doubt.standing)]);
    let blocks = [
        (!points.is_empty()).then(|| format!("### What the tests show\n{points}")),
        (!doubts.is_empty()).then(|| format!("### Doubts\n\n{}", table(["pass", "doubt", "now"], rows))),
        (!last_words.is_empty()).then(|| format!("### The agent's last words\n\n{}", fenced(last_words, "text"))),
    ];
    blocks.into_iter().flatten().collect()
}

fn files(report: &Report) -> Option<String> {
    let diff = report.diff.as_ref().filter(|diff| !diff.files.is_empty())?;
    let shown = diff.files.iter().take(MOST_FILES);
    let rows = shown.map(|file| [inline(&file.name), format!("+{} −{}", file.added, file.deleted)]);
    let more = match diff.files.len().saturating_sub(MOST_FILES) + diff.more_files {
        0 => String::new(),
        more => format!("\n\nAnd {}.", count(more, "more file")),
    };
    Some(format!("### Files\n\n{}{more}", table(["file", "lines"], rows)))
}

fn gate(card: &GateCard) -> String {
    let mut blocks = vec![format!("### Gate: {}, on pass {}", inline(&card.name), card.pass)];
    blocks.extend((!card.evidence.is_empty()).then(|| fenced(&card.evidence, "text")));
    // Text that starts a line could be read as a heading, a list or a link's definition.
    blocks.push(format!("**Asked:** {}", inline(&card.question)));
    let choices = card.choices.iter().filter(|choice| choice.chosen || card.answer.is_none()).map(|choice| {
        format!("- **{}**: {}", inline(&format!("{} {}", choice.letter, choice.name)), inline(&choice.meaning))
    });
    blocks.push(choices.collect::<Vec<_>>().join("\n"));
    blocks.extend(card.answer.iter().map(|it| format!("**Answered** by {}: {}", inline(&it.by), inline(&it.why))));
    blocks.join("\n\n")
}
