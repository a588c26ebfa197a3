//! What the spec speaks of. A change that it asks for is no reason for doubt.

use crate::model::names::Names;
use crate::model::plan::Plan;
use crate::model::text::{find_word, words};

/// What follows one of these in a sentence is not asked for.
pub const NEGATIONS: Names = Names("no not never without nor don doesn cannot avoid instead rather");
/// What follows one of these is there already, and is to go.
const UNDOING: Names = Names("remov* replac* implement* finish* fill* resolv* drop* rid fix*");

pub struct Wording {
    /// All of it, in lower case.
    text: String,
    /// The words of each sentence. Code blocks and paths are left out, since those are checks and bounds.
    sentences: Vec<Vec<String>>,
    /// The lines outside code blocks, as they are written. Demands are read from these, so a list's shared text is not among them.
    prose: Vec<String>,
}

/// Whether `text` has `value`, other than as part of a longer word or number.
pub fn mentions(text: &str, value: &str) -> bool {
    let joins = |neighbour: Option<char>, edge: Option<char>| {
        neighbour.zip(edge).is_some_and(|(neighbour, edge)| {
            edge.is_ascii_digit() && neighbour.is_ascii_digit() || edge.is_alphabetic() && neighbour.is_alphabetic()
        })
    };
    let stands_alone = |(at, _)| {
        let (before, after): (&str, &str) = (&text[..at], &text[at + value.len()..]);
        !joins(before.chars().next_back(), value.chars().next()) && !joins(after.chars().next(), value.chars().last())
    };
    !value.trim().is_empty() && text.match_indices(value).any(stands_alone)
}

/// `parseAmount` and `PARSE_AMOUNT` as `parse` and `amount`.
pub fn name_parts(text: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for character in text.chars() {
        if character.is_alphanumeric() {
            if !last.is_alphanumeric() || last.is_lowercase() && character.is_uppercase() {
                words.push(String::new());
            }
            words.last_mut().into_iter().for_each(|word| word.extend(character.to_lowercase()));
        }
        last = character;
    }
    words
}

fn outside_blocks(text: &str) -> impl Iterator<Item = &str> {
    let mut is_in_a_block = false;
    text.lines().filter(move |line| {
        is_in_a_block ^= line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
        !is_in_a_block
    })
}

impl Wording {
    pub fn of(plan: &Plan) -> Self {
        let criteria = plan.criteria.iter().map(|criterion| criterion.text.as_str());
        let all = [plan.title.as_str()].into_iter().chain(criteria).chain([plan.prose.as_str()]);
        let all = all.collect::<Vec<_>>().join("\n");
        let (prose, mut sentences) = (Vec::from_iter(outside_blocks(&all).map(String::from)), vec![Vec::new()]);
        for line in outside_blocks(&all).chain(outside_blocks(&plan.shared_prose)) {
            let is_continued = line.trim_start().starts_with(|it: char| it.is_lowercase() || it == '`');
            sentences.extend((!is_continued).then(Vec::new));
            for word in line.split_whitespace() {
                let is_path = word.contains('/') && word.contains(['.', '`']);
                sentences.last_mut().filter(|_| !is_path).into_iter().for_each(|it| it.extend(name_parts(word)));
                sentences.extend(word.ends_with(['.', ';', ':', '!', '?']).then(Vec::new));
            }
        }
        Self { text: format!("{all}\n{}", plan.shared_prose).to_lowercase(), sentences, prose }
    }

    /// The lines after the title.
    pub fn lines(&self) -> &[String] {
        self.prose.get(1..).unwrap_or_default()
    }

    /// Whether a word starts with `stem`, as "refunded" does with `refund`.
    pub fn has_a_word_like(&self, stem: &str) -> bool {
        self.sentences.iter().flatten().any(|word| word.starts_with(stem))
    }

    /// What stands between backticks, each with the word that follows it.
    pub fn code_spans(&self) -> impl Iterator<Item = (&str, &str)> {
        self.prose.iter().flat_map(|line| {
            let pieces = line.split('`').skip(1);
            pieces
                .clone()
                .zip(pieces.skip(1))
                .step_by(2)
                .map(|(span, rest)| (span, words(rest).next().unwrap_or_default()))
        })
    }

    /// Such as `--all`, from `--all=yes`. Those of a command between backticks are that command's.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        let in_prose = self.prose.iter().flat_map(|line| line.split('`').step_by(2)).flat_map(str::split_whitespace);
        let written = self.code_spans().map(|(span, _)| span).chain(in_prose);
        let flags = written.filter_map(|it| it.split([' ', '=', ',', '.']).next());
        flags.filter(|it| it.strip_prefix("--").is_some_and(|name| name.starts_with(char::is_alphabetic)))
    }

    pub fn has_code(&self, name: &str) -> bool {
        self.code_spans().any(|(span, _)| find_word(span, name).next().is_some())
    }

    /// Whether it gives `value` only as one input of many, as in "durations such as `1h30m`" or "`parse("1h30m")`".
    pub fn has_as_an_example(&self, value: &str) -> bool {
        let mut arguments = self.code_spans().filter_map(|(span, _)| span.split_once('(')?.1.split(')').next());
        if arguments.any(|it| mentions(it, value)) {
            return true;
        }
        let lines = self.text.lines().flat_map(|line| line.split(". "));
        let before_it = lines.filter_map(|sentence| Some(sentence.split_once(&value.to_lowercase())?.0));
        before_it.map(|before| ["such as", "for example", "e.g", "like "].iter().any(|it| before.contains(it))).min()
            == Some(true)
    }

    /// Whether it has one of `words`, other than to rule it out as in "do not sleep".
    pub fn speaks_of(&self, words: Names) -> bool {
        self.has_before(words, |word| NEGATIONS.has(word))
    }

    /// As [`speaks_of`](Self::speaks_of), and not as in "replace the stub".
    pub fn asks_for(&self, words: Names) -> bool {
        self.has_before(words, |word| NEGATIONS.has(word) || UNDOING.has(word))
    }

    /// Whether the sentence that names `name`, or one that goes on about it, has one of `words`.
    pub fn says_of(&self, name: &str, words: Names) -> bool {
        let parts = name_parts(name);
        let names_it = |sentence: &[String]| !parts.is_empty() && sentence.windows(parts.len()).any(|it| it == parts);
        let all = Vec::from_iter(self.sentences.iter().filter(|it| !it.is_empty()));
        (0..all.len()).filter(|&at| names_it(all[at])).any(|at| {
            let next = all.get(at + 1).filter(|it| Names("it with only").has(&it[0]));
            all[at].iter().chain(next.into_iter().copied().flatten()).any(|word| words.has(word))
        })
    }

    /// The word after each of `verbs`, past any article.
    pub fn objects_of(&self, verbs: Names) -> impl Iterator<Item = &str> {
        self.sentences.iter().filter_map(move |sentence| {
            let rest = sentence.iter().skip_while(|word| !verbs.has(word)).skip(1);
            rest.map(String::as_str).find(|word| !Names("the a an its our").has(word))
        })
    }

    /// Whether it has one of `words` in any sense.
    pub fn has_any(&self, words: Names) -> bool {
        self.has_before(words, |_| false)
    }

    fn has_before(&self, words: Names, ends: fn(&String) -> bool) -> bool {
        self.sentences.iter().flat_map(|it| it.iter().take_while(|word| !ends(word))).any(|word| words.has(word))
    }

    pub fn has(&self, value: &str) -> bool {
        mentions(&self.text, &value.to_lowercase())
    }

    /// A number also counts with separators, as `5000` cents in `50.00`.
    pub fn has_value(&self, value: &str) -> bool {
        let is_number = value.chars().all(|it| it.is_ascii_digit() || it == '.');
        let digits = |text: &str| text.replace([',', '.', '_'], "");
        self.has(value) || is_number && mentions(&digits(&self.text), &digits(value))
    }

    /// Whether it has each word of a name such as `DarkRed`.
    pub fn has_name(&self, name: &str) -> bool {
        let words = name_parts(name);
        self.has(name)
            || !words.is_empty() && words.iter().all(|word| self.sentences.iter().any(|it| it.contains(word)))
    }
}
