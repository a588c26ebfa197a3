//! Which values are secrets, and taking them out of text.
//!
//! A value is a secret by its name (`DB_PASSWORD`), by its look (`ghp_…`), or by its place (the password in a URL).
//! Ordinary values under such names, like `true` or `postgres`, are left alone: masking them would hide nothing and
//! garble test names.

mod mask;
mod names;
mod pairs;
mod shapes;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub use mask::{MaskedStream, Masker, Private};
use names::{Secrecy, secrecy};
pub use shapes::is_object_id;
use shapes::{is_opaque, is_ordinary, is_random, is_token, opens_private_key};

/// Secrets as they are gathered.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    known: Vec<Secret>,
    values: HashSet<String>,
}

#[derive(Clone, Debug)]
struct Secret {
    name: String,
    value: String,
    /// A command gives it as a secret, as in `--password VALUE`.
    is_typed: bool,
}

impl Secret {
    /// No name or word could equal it by chance.
    fn is_unmistakable(&self) -> bool {
        is_random(&self.value) || is_token(&self.value)
    }
}

fn is_secret_pair(name: &str, value: &str) -> bool {
    secrecy(name) >= Secrecy::Likely || secrecy(name) == Secrecy::Possible && (is_opaque(value) || is_random(value))
}

impl Secrets {
    pub fn count(&self) -> usize {
        self.known.len()
    }

    pub fn add_variable(&mut self, name: &str, value: &str) {
        // Git's way to pass settings has `KEY` in its names, and the shell's `PWD` is no password.
        if name.starts_with("GIT_CONFIG_KEY_") || matches!(name, "PWD" | "OLDPWD") {
            return;
        }
        let value = value.trim();
        if is_secret_pair(name, value) || is_token(value) || opens_private_key(value) {
            if value.contains('\n') || value.starts_with('{') {
                self.add_file(name, value);
            }
            let lines = value.lines().filter(|line| *line == value || line.len() >= mask::PIECE);
            lines.for_each(|line| self.add(name, line.trim()));
        }
        embedded_secrets(value).for_each(|(_, secret)| self.add(name, secret));
    }

    /// Takes in the secrets of a stretch of data. Data has columns such as `token` that hold plain words.
    pub fn add_data(&mut self, file: &str, text: &str) {
        for (name, value) in embedded_secrets(text) {
            let is_variable = |name: &str| !name.contains(char::is_lowercase);
            if name.is_none_or(|name| is_variable(name) || secrecy(name) == Secrecy::Password) || is_random(value) {
                self.add(name.unwrap_or(file), value);
            }
        }
    }

    /// Reads settings in their usual spellings, key blocks, and a file that is one bare token.
    pub fn add_file(&mut self, file: &str, text: &str) {
        let text = text.trim_start_matches('\u{feff}').trim();
        if let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_str(text) {
            return self.add_json(file, &json);
        }
        for line in text.lines().map(str::trim) {
            let bare = line.trim_matches(['"', '\'']);
            if is_random(bare) && !bare.trim_end_matches('=').contains(['=', ':', '<', ',']) {
                self.add(file, bare);
            } else if let Some(password) = pairs::pgpass(line) {
                self.add(file, password);
            } else if let Some((name, value)) = pairs::assignment(line) {
                self.add_setting(name, value);
                self.add_setting(name, &value.replace("\\n", "\n").replace("\\\"", "\""));
            } else if line == text && secrecy(file) >= Secrecy::Possible {
                self.add(file, line);
            }
            let is_comment = line.starts_with(['#', ';']) && !line.contains('=');
            for (name, value) in embedded_secrets(line).filter(|_| !is_comment) {
                self.add(name.unwrap_or(file), value);
            }
        }
    }

    /// As [`add_file`](Self::add_file), for code, where a word outside quotes is a name and not a value.
    pub fn add_source(&mut self, file: &str, text: &str) {
        let mut found = Self::default();
        found.add_file(file, text);
        for Secret { name, value, .. } in found.known {
            let is_expression = text.match_indices(&value).all(|(at, _)| {
                let before = text[..at].rsplit('\n').next().unwrap_or_default();
                before.matches(['"', '\'', '`']).count().is_multiple_of(2) && !pairs::is_shell_assignment(before)
            });
            if !is_expression || is_random(&value) || is_token(&value) {
                self.add(&name, &value);
            }
        }
    }

    /// Takes in a setting that is kept out of git. That makes it suspect, so an opaque value needs no telling name.
    pub fn add_setting(&mut self, name: &str, value: &str) {
        self.add_variable(name, value);
        let is_key = is_random(value) || is_opaque(value) && !value.contains([' ', '/']);
        if is_key && !value.contains([':', '.', ';']) && secrecy(name) != Secrecy::Denied {
            self.add(name, value);
        }
        url_keys(value).for_each(|key| self.add(name, key));
    }

    /// Takes in the keys that are typed in a command, each under the name of a variable that could hold it.
    /// A value such as `SECRET_KEY=for-tests` is left alone where `is_committed` finds it in the project's own files.
    pub fn add_command(&mut self, command: &str, is_committed: &dyn Fn(&str) -> bool) {
        let words: Vec<_> = command.split(|it: char| it.is_whitespace() || "\"';&|()".contains(it)).collect();
        let logins = words.iter().filter(|word| !word.is_empty()).collect::<Vec<_>>();
        let logins = logins.windows(2).filter(|pair| matches!(*pair[0], "-u" | "--user"));
        let logins = logins.filter_map(|pair| Some((Some("PASSWORD"), pair[1].split_once(':')?.1)));
        let by_look = words.iter().flat_map(|word| {
            let (name, value) = word.split_once('=').filter(|it| !it.1.starts_with('=') && !it.1.is_empty()).unzip();
            let value = value.or(word.strip_prefix("-p")).unwrap_or(word);
            let is_key = is_random(value) && is_opaque(value) && !value.contains(['/', '.', ':', '@', '$']);
            let is_key = is_key && !is_object_id(value) && name.is_none_or(|name| secrecy(name) != Secrecy::Denied);
            is_key.then_some((name, value)).into_iter().chain(url_keys(word).map(|key| (None, key)))
        });
        for (name, value) in embedded_secrets(command).chain(logins).chain(by_look) {
            if is_random(value) || is_token(value) || !(is_ordinary(value) || is_committed(value)) {
                self.add(&self.unused_name(&names::as_variable(name.unwrap_or("SECRET"))), value);
                self.known.iter_mut().filter(|it| it.value == value).for_each(|it| it.is_typed = true);
            }
        }
    }

    /// Takes in a value that is known to be a secret.
    pub fn add(&mut self, name: &str, value: &str) {
        if !is_ordinary(value) && self.values.insert(value.to_owned()) {
            let name = name.replace(|it: char| !it.is_ascii_alphanumeric() && !"_.-".contains(it), "");
            self.known.push(Secret { name, value: value.to_owned(), is_typed: false });
        }
    }

    /// Forgets the word-like values that are part of `name`, a path or a test that must stay readable.
    /// A password that is all of `name`, and more than letters, was passed there on purpose and stays a secret.
    pub fn spare(&mut self, name: &str) {
        self.known.retain(|it| {
            let is_passed =
                || it.value == name && secrecy(&it.name) == Secrecy::Password && !name.chars().all(char::is_alphabetic);
            !name.contains(&it.value) || it.is_unmistakable() || it.is_typed || is_passed()
        });
    }

    fn add_json(&mut self, name: &str, json: &serde_json::Value) {
        match json {
            serde_json::Value::String(value) => self.add_setting(name, value),
            serde_json::Value::Array(items) => items.iter().for_each(|item| self.add_json(name, item)),
            serde_json::Value::Object(fields) => fields.iter().for_each(|(name, field)| self.add_json(name, field)),
            _ => {}
        }
    }

    /// One variable cannot stand for two keys of a run, so the second is `NAME_2`.
    fn unused_name(&self, name: &str) -> String {
        let is_used = |name: &str| self.known.iter().any(|it| it.is_typed && it.name == name);
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_used(name)).unwrap_or_default()
    }
}

/// The secrets inside `text`, each with its own name where it has one.
fn embedded_secrets(text: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let is_secret = |(name, value): &(&str, &str)| match *name {
        // These are ordinary words too.
        "Bearer" | "Basic" | "key" | "keys" => is_opaque(value) || is_random(value),
        _ => is_secret_pair(name, value),
    };
    let named = pairs::embedded(text).filter(is_secret).map(|(name, value)| (Some(name), value));
    let shaped = shapes::url_passwords(text.as_bytes()).chain(shapes::tokens(text.as_bytes()));
    named.chain(shaped.map(|range| (None, &text[range])))
}

/// The random parts of a URL's path and query, by which a webhook knows who calls it.
fn url_keys(text: &str) -> impl Iterator<Item = &str> {
    let path = text.split_once("://").and_then(|(_, rest)| rest.split_once('/')).map_or("", |(_, path)| path);
    path.split(['/', '?', '&', '=', ' ']).filter(|part| is_random(part) && !part.contains('.') && !is_object_id(part))
}

/// What is on record in the place of a variable's value that has to be put back.
pub fn stand_in(name: &str) -> String {
    format!("[secret={name}]")
}
