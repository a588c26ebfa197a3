//! Which values are secrets, and taking them out of text.
//!
//! A value is a secret by its name (`DB_PASSWORD`), by its look (`ghp_…`), or by its place (the password in a URL).
//! Ordinary values under such names, like `true` or `postgres`, are left alone: masking them would hide nothing and
//! garble test names.

mod mask;
#[cfg(test)]
mod tests;

pub use mask::{MaskedStream, Masker};

const SECRET_WORDS: [&str; 14] = [
    "key",
    "keys",
    "pass",
    "pw",
    "pwd",
    "pat",
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "dsn",
    "salt",
    "jwt",
    "creds",
];
const SECRET_STEMS: [&str; 9] =
    ["secret", "token", "password", "passwd", "passphrase", "credential", "apikey", "accesskey", "webhook"];
/// A name that ends so holds something about a secret, not the secret.
const ABOUT_WORDS: [&str; 26] = [
    "file",
    "path",
    "dir",
    "sock",
    "url",
    "uri",
    "endpoint",
    "host",
    "name",
    "user",
    "username",
    "type",
    "method",
    "mode",
    "provider",
    "backend",
    "helper",
    "store",
    "header",
    "algorithm",
    "parallelism",
    "bucket",
    "region",
    "model",
    "version",
    "database",
];
/// Keys that open nothing.
const OTHER_KEYS: [&str; 5] = ["public", "cache", "sort", "partition", "foreign"];
const TOKEN_PREFIXES: [&str; 15] = [
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "AIza",
    "pypi-",
    "eyJ",
];
const PLACEHOLDERS: [&str; 22] = [
    "password",
    "secret",
    "changeme",
    "example",
    "default",
    "testing",
    "development",
    "production",
    "staging",
    "postgres",
    "mariadb",
    "localhost",
    "disabled",
    "enabled",
    "required",
    "optional",
    "undefined",
    "placeholder",
    "unused",
    "bearer",
    "public",
    "private",
];

/// Secrets as they are gathered.
#[derive(Debug, Default)]
pub struct Secrets(Vec<Secret>);

#[derive(Clone, Debug)]
struct Secret {
    name: String,
    value: String,
}

impl Secret {
    /// No name or word could equal it by chance.
    fn is_unmistakable(&self) -> bool {
        is_random(&self.value) || is_token(&self.value)
    }
}

impl Secrets {
    pub fn add_variable(&mut self, name: &str, value: &str) {
        // Git's way to pass settings has `KEY` in its names, and the shell's `PWD` is no password.
        if name.starts_with("GIT_CONFIG_KEY_") || matches!(name, "PWD" | "OLDPWD") {
            return;
        }
        let value = value.trim();
        if value.contains('\n') {
            if is_secret_name(name) || value.contains("PRIVATE KEY") {
                self.add_file(name, value);
                value.lines().filter(|line| line.len() >= mask::PIECE).for_each(|line| self.add(name, line.trim()));
            }
        } else if is_secret_name(name) || is_token(value) {
            self.add(name, value);
            self.add(name, value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or_default());
            if value.starts_with('{') {
                self.add_file(name, value);
            }
        }
        url_secrets(value).for_each(|secret| self.add(name, secret));
    }

    /// Reads `NAME=value` and `name: value` in their usual spellings, key blocks, and a file that is one bare token.
    pub fn add_file(&mut self, file: &str, text: &str) {
        let text = text.trim_start_matches('\u{feff}').trim();
        if let Ok(json @ serde_json::Value::Object(_)) = serde_json::from_str(text) {
            return self.add_json(file, &json);
        }
        for line in text.lines().map(str::trim) {
            let bare = line.trim_matches(['"', '\'']);
            if is_random(bare) && !bare.trim_end_matches('=').contains(['=', ':']) {
                self.add(file, bare);
            } else if let Some((name, value)) = assignment(line) {
                self.add_setting(name, value);
                self.add_setting(name, &value.replace("\\n", "\n").replace("\\\"", "\""));
            } else if line == text && is_secret_name(file) {
                self.add(file, line);
            }
            url_secrets(line).for_each(|secret| self.add(file, secret));
        }
    }

    /// Takes in a variable of an agent's table. Its value may be a setting itself, such as a header.
    pub fn add_agent_variable(&mut self, name: &str, value: &str) {
        self.add_setting(name, value);
        self.add_file(name, value);
    }

    /// Forgets the word-like values that occur in `names`, and returns whether there were any.
    pub fn spare(&mut self, names: impl Iterator<Item = String>) -> bool {
        let before = self.0.len();
        for name in names.take_while(|_| before > 0) {
            self.0.retain(|secret| secret.is_unmistakable() || !name.contains(&secret.value));
        }
        self.0.len() < before
    }

    fn add_json(&mut self, name: &str, json: &serde_json::Value) {
        match json {
            serde_json::Value::String(value) => self.add_setting(name, value),
            serde_json::Value::Array(items) => items.iter().for_each(|item| self.add_json(name, item)),
            serde_json::Value::Object(fields) => fields.iter().for_each(|(name, field)| self.add_json(name, field)),
            _ => {}
        }
    }

    /// A file that is kept out of git is suspect as a whole, so there an opaque value needs no telling name.
    fn add_setting(&mut self, name: &str, value: &str) {
        self.add_variable(name, value);
        let mixes = value.contains(char::is_numeric) && value.contains(char::is_alphabetic);
        let is_opaque = value.len() >= mask::PIECE && mixes && !value.contains([' ', '/']) && !is_about_something(name);
        if (is_random(value) || is_opaque) && !value.contains([':', '.']) {
            self.add(name, value);
        }
    }

    fn add(&mut self, name: &str, value: &str) {
        if !is_ordinary(value) && !self.0.iter().any(|known| known.value == value) {
            let name =
                name.chars().filter(|&letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter)).collect();
            self.0.push(Secret { name, value: value.to_owned() });
        }
    }
}

/// `clientSecret` and `CLIENT_SECRET` both give `client secret`.
fn words_of(name: &str) -> String {
    let mut spaced = String::new();
    for (letter, previous) in name.chars().zip(" ".chars().chain(name.chars())) {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced
}

fn is_about_something(name: &str) -> bool {
    words_of(name).split_whitespace().next_back().is_some_and(|last| ABOUT_WORDS.contains(&last))
}

fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let words: Vec<_> = words.split_whitespace().collect();
    let is_telling = |word: &&str| SECRET_WORDS.contains(word) || SECRET_STEMS.iter().any(|stem| word.contains(stem));
    let is_about = is_about_something(name) && !words.contains(&"webhook");
    words.iter().any(is_telling) && !is_about && !words.iter().any(|word| OTHER_KEYS.contains(word))
}

/// Whether the value of an agent's variable is a secret, or has one in it.
pub fn holds_secret(name: &str, value: &str) -> bool {
    let mut secrets = Secrets::default();
    secrets.add_agent_variable(name, value);
    !secrets.0.is_empty()
}

/// What is on record in the place of a variable's value that has to be put back.
pub fn stand_in(name: &str) -> String {
    format!("[secret={name}]")
}

pub fn is_token(value: &str) -> bool {
    TOKEN_PREFIXES.iter().any(|prefix| value.starts_with(prefix)) && value.len() >= 20 && !value.contains(' ')
}

fn is_ordinary(value: &str) -> bool {
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !is_random(&value[1..]);
    let is_number = value.len() < 10 && value.parse::<f64>().is_ok();
    let is_reference =
        value.starts_with("${") || value.starts_with("-----") && value.ends_with("-----") && value.len() < 50;
    let is_placeholder = PLACEHOLDERS.iter().any(|word| word.eq_ignore_ascii_case(value));
    value.len() < 6 || value.contains('\n') || is_path || is_number || is_reference || is_placeholder
}

/// Long, and switching between digits, capitals and small letters more than any name does.
fn is_random(value: &str) -> bool {
    value.len() >= 16
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && changes_of_kind(value.as_bytes()) * 4 >= value.len()
        && value.bytes().any(|byte| byte.is_ascii_digit())
}

fn changes_of_kind(bytes: &[u8]) -> usize {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let changes = |pair: &&[u8]| pair.iter().all(u8::is_ascii_alphanumeric) && kind(pair[0]) != kind(pair[1]);
    bytes.windows(2).filter(changes).count()
}

/// The name and the value of `export A="b" # c`, `a: b`, `"a": "b",` or `//host/:_authToken=b`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let at = [line.find('='), line.find(": ")].into_iter().flatten().min()?;
    let name = line[..at].trim_end().rsplit([' ', ':']).next()?.trim_matches(['"', '\'']);
    let value = line[at + 1..].trim();
    let value = match value.chars().next()? {
        quote @ ('"' | '\'') => {
            let inner = &value[1..];
            let closing = inner.match_indices(quote).find(|(at, _)| !inner[..*at].ends_with('\\'));
            closing.map_or(inner, |(at, _)| &inner[..at])
        }
        _ => value.split(" #").next()?.trim_end(),
    };
    Some((name, value))
}

/// The password of each `scheme://user:password@host`, or its token, and query parameters with telling names.
fn url_secrets(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).flat_map(|rest| {
        let url = rest.split([' ', '"', '\'']).next().unwrap_or_default();
        let login = url.split('/').next().and_then(|authority| authority.rsplit_once('@')).map(|(login, _)| login);
        let password = login.and_then(|login| match login.split_once(':') {
            Some((user, password)) => (user != password).then_some(password),
            None => is_random(login).then_some(login),
        });
        let parameters = url.split(['?', '&']).skip(1).filter_map(|parameter| parameter.split_once('='));
        password.into_iter().chain(parameters.filter(|(name, _)| is_secret_name(name)).map(|(_, value)| value))
    })
}
