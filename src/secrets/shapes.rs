//! Secrets that can be told by how they look, with no help from the environment.

use std::ops::Range;

use bstr::ByteSlice;

use super::names::{Secrecy, secrecy};

#[rustfmt::skip]
const TOKEN_PREFIXES: &[&str] = &[
    "sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "ghp_", "gho_", "ghs_", "ghu_", "ghr_",
    "github_pat_", "glpat-", "xoxb-", "xoxp-", "xapp-", "AKIA", "ASIA", "AIza", "ya29.", "pypi-",
    "hf_", "gsk_", "xai-", "SG.", "dop_v1_", "shpat_", "eyJ",
];
const PLACEHOLDERS: &str = "password secret changeme example default testing development production staging postgres \
    mariadb localhost disabled enabled required optional undefined placeholder unused bearer public private";
const SHORTEST_RANDOM: usize = 16;

/// A well-known kind of token, such as `ghp_…`. A name like `sk-learn-pipeline-v2` has no part that is long enough.
pub fn is_token(value: &str) -> bool {
    let mut rests = TOKEN_PREFIXES.iter().filter_map(|prefix| value.strip_prefix(prefix));
    let is_known = value.len() >= 20 && !value.contains(' ') && rests.any(|rest| is_opaque(rest) || is_random(rest));
    is_known || has_a_tokens_form(value)
}

/// Many services issue a short prefix, `_`, and 32 or more random letters of both cases and digits.
fn has_a_tokens_form(value: &str) -> bool {
    value.split_once('_').is_some_and(|(prefix, rest)| {
        let is_prefix = (2..=5).contains(&prefix.len()) && prefix.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_long = rest.len() >= 32 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_prefix
            && is_long
            && rest.contains(char::is_uppercase)
            && rest.contains(char::is_lowercase)
            && is_random(rest)
    })
}

/// It has a long stretch of letters and digits in which both occur, which no word or version number has.
pub fn is_opaque(value: &str) -> bool {
    let mixes = |part: &str| part.contains(char::is_numeric) && part.contains(char::is_alphabetic);
    value
        .split(|it: char| !it.is_ascii_alphanumeric())
        .any(|part| part.len() >= 12 && mixes(part) && !is_camel_case(part))
}

/// Two thirds of it are capitalised words, as in `TestParsesV2Header`.
fn is_camel_case(value: &str) -> bool {
    let tails = value.split(|it: char| it.is_ascii_uppercase()).skip(1);
    let tails = tails.filter_map(|rest| rest.split(|it: char| !it.is_ascii_lowercase()).next());
    let first = value.split(|it: char| !it.is_ascii_lowercase()).next().filter(|_| value.contains(char::is_uppercase));
    let words = tails.chain(first).filter(|word| word.len() >= 2 && word.contains(['a', 'e', 'i', 'o', 'u', 'y']));
    words.map(|word| word.len() + 1).sum::<usize>() * 3 >= value.len() * 2
}

/// Long, and switching between digits, capitals and small letters more than any name does.
pub fn is_random(value: &str) -> bool {
    value.len() >= SHORTEST_RANDOM
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && changes_of_kind(value.as_bytes()) * 4 >= value.len()
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && !is_camel_case(value)
}

pub fn changes_of_kind(bytes: &[u8]) -> usize {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = |pair: &&[u8]| pair.iter().all(u8::is_ascii_alphanumeric) && kind(pair[0]) != kind(pair[1]);
    bytes.windows(2).filter(changes).count()
}

pub fn is_object_id(value: &str) -> bool {
    matches!(value.len(), 40 | 64) && value.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Masking such a value would hide nothing, and garble other text.
pub fn is_ordinary(value: &str) -> bool {
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !is_random(&value[1..]);
    let is_number = value.len() < 10 && value.parse::<f64>().is_ok();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.chars().all(|it| it.is_ascii_alphabetic() || it == '_')
            || !name.contains(|it: char| it.is_lowercase() || it == '$')
    });
    let is_reference = is_variable || ["${", "$(", "{{", "%(", "`"].iter().any(|start| value.starts_with(start));
    let is_template =
        [('{', '}'), ('<', '>'), ('*', '*')].iter().any(|it| value.starts_with(it.0) && value.ends_with(it.1));
    let is_armour = value.starts_with("-----") && value.ends_with("-----") && value.len() < 50;
    let is_placeholder = PLACEHOLDERS.split(' ').any(|word| word.eq_ignore_ascii_case(value));
    value.len() < 6
        || value.contains('\n')
        || value.contains("[secret")
        || [is_path, is_number, is_reference, is_template, is_armour, is_placeholder].contains(&true)
}

/// Whether the line opens the text of a private key.
pub fn opens_private_key(line: &str) -> bool {
    line.split_once("-----BEGIN ").is_some_and(|(_, kind)| kind.contains("PRIVATE KEY"))
}

/// The password of each `scheme://user:password@host`, or the token that stands for both.
pub fn url_passwords(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    text.find_iter("://").filter_map(|at| {
        let start = at + "://".len();
        let authority = text[start..].split(|byte| b"/ \t\r\n\"'`<>\\".contains(byte)).next()?;
        let login = authority[..authority.rfind_byte(b'@')?].to_str().ok()?;
        let password = match login.split_once(':') {
            Some((user, "" | "x-oauth-basic")) => return is_opaque(user).then(|| start..start + user.len()),
            Some((user, password)) => (user != password).then_some(password)?,
            None => (is_random(login) || is_token(login)).then_some(login)?,
        };
        let end = start + login.len();
        (!is_ordinary(password)).then(|| end - password.len()..end)
    })
}

fn is_token_part(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// The stretches of `text` that are long enough for a key, and made only of bytes that `is_part` accepts.
fn long_words(text: &[u8], is_part: fn(u8) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    text.split(move |&byte| !is_part(byte)).filter_map(move |word| {
        let start = next;
        next += word.len() + 1;
        (word.len() >= SHORTEST_RANDOM).then(|| Some((start, word.to_str().ok()?.trim_end_matches('.'))))?
    })
}

/// The well-known tokens in `text`.
pub fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    long_words(text, is_token_part).filter_map(|(start, word)| {
        // An escape or a colour code ends in a letter, which is no part of the word after it.
        let skipped = match &text[..start] {
            [.., b'\\'] => 1,
            [.., b'[' | b';'] if word.starts_with(char::is_numeric) => word.find('m')? + 1,
            _ => 0,
        };
        is_token(word.get(skipped..)?).then(|| start + skipped..start + word.len())
    })
}

/// The random values that follow a secret's name, as in `api_key: …` or `Bearer …`.
pub fn labelled_keys(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let words = long_words(text, |byte| is_token_part(byte) || matches!(byte, b'+' | b'/'));
    words.filter(|(_, word)| !word.starts_with('/') && is_random(word)).filter_map(|(start, word)| {
        let before = text[start.saturating_sub(80)..start].to_str_lossy();
        let label = before.trim_end_matches([' ', '"', '\'', '\\', '=', ':']);
        let name = label.rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '-').next()?;
        let is_scheme = ["bearer", "basic"].iter().any(|scheme| name.eq_ignore_ascii_case(scheme));
        let is_assigned = before[label.len()..].contains(['=', ':']) || name.starts_with("--");
        // A bare `key` is any entry of a map.
        let is_labelled = is_scheme || is_assigned && name != "key" && secrecy(name) >= Secrecy::Likely;
        is_labelled.then(|| start..start + word.len())
    })
}

/// The lines of each private key, up to the end of `text` where that cuts one short.
pub fn private_keys(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    const HEADER_END: &str = "PRIVATE KEY-----";
    text.find_iter(HEADER_END).filter_map(|at| {
        let start = at + HEADER_END.len();
        let rest = &text[start..text.len().min(start + 16 * 1024)];
        let body = &rest[..rest.find("-----").unwrap_or(rest.len())];
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=');
        let mut lines = long_words(body, is_base64).filter(|(_, line)| line.len() >= 40 || is_random(line));
        let first = lines.next()?;
        let last = lines.last().unwrap_or(first);
        let is_opening = opens_private_key(&text[at.saturating_sub(30)..start].to_str_lossy());
        is_opening.then(|| start + first.0..start + last.0 + last.1.len())
    })
}
