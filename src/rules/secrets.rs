//! Which values are secrets, and taking them out of text.
//!
//! A value is a secret by its name (`DB_PASSWORD`), by its look (`ghp_…`), or by its place (the password in a URL).
//! Ordinary values under such names, like `true` or `postgres`, are left alone: masking them would hide nothing and
//! garble test names.

use std::borrow::Cow;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;

/// Test runners shorten long values to their two ends, so a random-looking piece of this length counts too.
const PIECE: usize = 12;
/// Past this, a value is a file's worth, and its pieces would cost more to look for than they protect.
const LONGEST_PIECED: usize = 256;
/// The most of one line that a stream holds back.
const LONGEST_HELD: usize = 1 << 16;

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
const ABOUT_WORDS: [&str; 21] = [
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
];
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

#[derive(Debug)]
struct Secret {
    name: String,
    value: String,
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
                value.lines().filter(|line| line.len() >= PIECE).for_each(|line| self.add(name, line.trim()));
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

    fn add_json(&mut self, name: &str, json: &serde_json::Value) {
        match json {
            serde_json::Value::String(value) => self.add_setting(name, value),
            serde_json::Value::Array(items) => items.iter().for_each(|item| self.add_json(name, item)),
            serde_json::Value::Object(fields) => fields.iter().for_each(|(name, field)| self.add_json(name, field)),
            _ => {}
        }
    }

    /// A file that is kept out of git is suspect as a whole, so there a random value needs no telling name.
    fn add_setting(&mut self, name: &str, value: &str) {
        self.add_variable(name, value);
        if is_random(value) && !value.contains([':', '.']) {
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

    pub fn masker(&self) -> Masker {
        let mut needles: Vec<Vec<u8>> = Vec::new();
        let mut masks = Vec::new();
        for Secret { name, value } in &self.0 {
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            let mut forms = vec![value.as_bytes(), &quoted.as_bytes()[1..quoted.len() - 1]];
            forms.dedup();
            if (2 * PIECE..=LONGEST_PIECED).contains(&value.len()) && value.is_ascii() && !value.contains([':', ' ']) {
                forms.extend(value.as_bytes().windows(PIECE).filter(|piece| changes_of_kind(piece) >= 3));
            }
            needles.extend(forms.iter().map(|form| form.to_vec()));
            let is_word = value.len() < PIECE && value.chars().all(char::is_alphanumeric);
            masks.extend(forms.iter().map(|_| Mask { text: format!("[secret:{name}]"), is_word }));
        }
        let finder = (!needles.is_empty()).then(|| AhoCorasick::new(&needles).expect("secrets are few and short"));
        Masker { finder, masks }
    }
}

/// Puts `[secret:NAME]` in the place of each secret.
#[derive(Debug, Default)]
pub struct Masker {
    finder: Option<AhoCorasick>,
    masks: Vec<Mask>,
}

#[derive(Debug)]
struct Mask {
    text: String,
    /// Short enough to turn up inside a name or a hash by chance, so it counts only where it stands alone.
    is_word: bool,
}

impl Masker {
    pub fn is_empty(&self) -> bool {
        self.finder.is_none()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(masked) => masked.to_str_lossy().into_owned().into(),
        }
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let found = self.find(bytes);
        if found.is_empty() {
            return bytes.into();
        }
        let (mut masked, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for (range, mask) in found {
            masked.extend_from_slice(&bytes[done..range.start]);
            masked.extend_from_slice(mask.text.as_bytes());
            done = range.end;
        }
        masked.extend_from_slice(&bytes[done..]);
        masked.into()
    }

    /// In order, with those that overlap joined, so that no end of either is left showing.
    fn find(&self, bytes: &[u8]) -> Vec<(Range<usize>, &Mask)> {
        let Some(finder) = &self.finder else { return Vec::new() };
        // The overlapping search is the slower one, and most text holds no secret.
        if !finder.is_match(bytes) {
            return Vec::new();
        }
        let is_name_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let stands_alone = |range: &Range<usize>| {
            let before = &bytes[..range.start];
            let follows_colour = before.ends_with(b"m") && before.iter().rev().take(16).any(|&byte| byte == 0x1b);
            let follows_escape = before.ends_with(b"\\n");
            (follows_colour || follows_escape || !before.last().is_some_and(is_name_part))
                && !bytes.get(range.end).is_some_and(is_name_part)
        };
        let found = finder.find_overlapping_iter(bytes).map(|found| (found.range(), &self.masks[found.pattern()]));
        let mut found: Vec<_> = found.filter(|(range, mask)| !mask.is_word || stands_alone(range)).collect();
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        found.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }

    pub fn stream(&self) -> MaskedStream<'_> {
        MaskedStream { masker: self, held: Vec::new() }
    }
}

/// Masks output that comes in chunks. No secret spans lines, so only a line still open is held back.
#[derive(Debug)]
pub struct MaskedStream<'a> {
    masker: &'a Masker,
    held: Vec<u8>,
}

impl MaskedStream<'_> {
    /// What can be let through, now that this chunk has come.
    pub fn push<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        let Some(finder) = &self.masker.finder else { return chunk.into() };
        let start = self.held.len();
        self.held.extend_from_slice(chunk);
        let cut = match chunk.rfind_byte(b'\n') {
            Some(at) => start + at + 1,
            None if self.held.len() > LONGEST_HELD + 2 * finder.max_pattern_len() => {
                let cut = self.held.len() - finder.max_pattern_len();
                let straddling = self.masker.find(&self.held).into_iter().find(|(range, _)| range.contains(&cut));
                straddling.map_or(cut, |(range, _)| range.start)
            }
            None => 0,
        };
        let ready = self.masker.bytes(&self.held[..cut]).into_owned();
        self.held.drain(..cut);
        ready.into()
    }

    /// What was still held back.
    pub fn finish(&mut self) -> Vec<u8> {
        self.masker.bytes(&std::mem::take(&mut self.held)).into_owned()
    }
}

fn is_secret_name(name: &str) -> bool {
    let mut spaced = String::new();
    for (letter, previous) in name.chars().zip(" ".chars().chain(name.chars())) {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    let words: Vec<_> = spaced.split_whitespace().collect();
    let is_telling = |word: &&str| SECRET_WORDS.contains(word) || SECRET_STEMS.iter().any(|stem| word.contains(stem));
    let is_about = words.last().is_some_and(|last| ABOUT_WORDS.contains(last)) && !words.contains(&"webhook");
    words.iter().any(is_telling) && !is_about && !words.contains(&"public")
}

fn is_token(value: &str) -> bool {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const KEY: &str = "sk-live-9fQ2xLm7Zp4Rt8Vb1Nc6Hd3K";

    fn masker(variables: &[(&str, &str)]) -> Masker {
        let mut secrets = Secrets::default();
        variables.iter().for_each(|(name, value)| secrets.add_variable(name, value));
        secrets.masker()
    }

    #[test]
    fn a_secret_is_known_by_its_name_its_look_or_its_place() {
        for (name, value, shown) in [
            ("ANTHROPIC_API_KEY", KEY, "[secret:ANTHROPIC_API_KEY]"),
            ("PGPASSWORD", "hunter2", "[secret:PGPASSWORD]"),
            ("clientSecret", "correct horse battery", "[secret:clientSecret]"),
            ("ANYTHING", KEY, "[secret:ANYTHING]"),
            ("DB_URL", "postgres://app:p4ss-w0rd@db/shop", "postgres://app:[secret:DB_URL]@db/shop"),
            ("FEED", "https://example.com/a?b=1&token=abcdef99", "https://example.com/a?b=1&token=[secret:FEED]"),
        ] {
            assert_eq!(masker(&[(name, value)]).text(&format!("got '{value}'")), format!("got '{shown}'"));
        }
    }

    #[test]
    fn ordinary_values_are_no_secrets() {
        let ordinary = [
            ("SSH_AUTH_SOCK", "/tmp/ssh-x/agent.1"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/home/dev/key.json"),
            ("GIT_AUTHOR_NAME", "Some Body"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("TOKENIZERS_PARALLELISM", "false"),
            ("MAX_THINKING_TOKENS", "128000"),
            ("DB_PASSWORD", "postgres"),
            ("DB_URL", "postgres://shopping:shopping@db/shop"),
            ("KEYBOARD", "colemak"),
            ("GITHUB_SHA", "8390aca7f46cf7ec6d0e78390aca7f46cf7ec6d0"),
        ];
        for variable in ordinary {
            assert!(masker(&[variable]).is_empty(), "{variable:?}");
        }
    }

    #[test]
    fn a_short_password_does_not_garble_a_test_name() {
        let masked = masker(&[("DB_PASS", "swordfish")]).text("test_swordfish: \x1b[31mswordfish\x1b[0m").into_owned();
        assert_eq!(masked, "test_swordfish: \x1b[31m[secret:DB_PASS]\x1b[0m");
    }

    #[test]
    fn a_secret_is_found_shortened_escaped_or_overlapping() {
        let masker = masker(&[("A_KEY", KEY), ("B_KEY", r#"pa"ss\word-1"#), ("C_KEY", "word-1-and-more")]);
        assert_eq!(masker.text("'sk-live-9fQ2...t8Vb1Nc6Hd3K'"), "'[secret:A_KEY]...[secret:A_KEY]'");
        assert_eq!(masker.text(r#"{"a": "pa\"ss\\word-1"}"#), r#"{"a": "[secret:B_KEY]"}"#);
        assert_eq!(masker.text(r#"pa"ss\word-1-and-more!"#), "[secret:B_KEY]!");
    }

    #[test]
    fn copied_files_give_up_their_secrets_and_keep_their_settings() {
        let mut secrets = Secrets::default();
        let env = "\u{feff}export DB_PASSWORD=\"open sesame\" # note\r\nSTRIPE=Zx81Kq0Pw7Lm2Vn5\r\nAPP_ENV=development\r\n\
                   BUCKET=shop-uploads-2024\r\n";
        secrets.add_file(".env", env);
        secrets.add_file(".npmrc", "//example.com/:_authToken=abc-def-ghi");
        secrets.add_file("db.yml", "test:\n  password: 'tr0ub=dor'\n  host: db.internal");
        secrets.add_file("gcp.json", r#"{"private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n"}"#);
        secrets.add_file("master.key", "0f3a9c1e7b5d2f48a6c0\n");
        let masker = secrets.masker();
        for secret in
            ["open sesame", "Zx81Kq0Pw7Lm2Vn5", "abc-def-ghi", "tr0ub=dor", "MIIEvQIBADANBgkq", "0f3a9c1e7b5d2f48a6c0"]
        {
            assert!(masker.text(secret).starts_with("[secret:"), "{secret}");
        }
        let settings = "development shop-uploads-2024 db.internal";
        assert_eq!(masker.text(settings), settings);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn how_output_is_chunked_makes_no_difference(size in 1usize..70, gap in 0usize..40, lines: bool) {
            let masker = masker(&[("A_KEY", KEY)]);
            let output = format!("{}{KEY}{}", "x".repeat(gap), if lines { "\n" } else { " " }).repeat(if lines { 9 } else { 2200 });
            let mut stream = masker.stream();
            let mut masked: Vec<u8> = output.as_bytes().chunks(size).flat_map(|chunk| stream.push(chunk).into_owned()).collect();
            masked.extend(stream.finish());
            prop_assert_eq!(masked, output.replace(KEY, "[secret:A_KEY]").into_bytes());
        }
    }
}
