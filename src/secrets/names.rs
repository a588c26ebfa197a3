//! What a setting's name says about its value.

/// These count only as whole words: `KEYBOARD` holds no key.
const SECRET_WORDS: &str = "key keys pass pw pwd pat auth authorization bearer cookie dsn salt jwt creds sig";
/// These also count at the end of a word, as in `PGPASSWORD`, but not at its start, as in `TOKENIZER`.
const SECRET_ENDINGS: &str = "token credential apikey accesskey accountkey privatekey licensekey webhook";
/// As [`SECRET_ENDINGS`], for names under which even a plain word is a secret.
const PASSWORD_ENDINGS: &str = "password passwd passphrase requirepass secret secretkey sshpass dbpass";
/// A name that ends in one of these holds something about a secret, as `PASSWORD_FILE` does.
const ABOUT_WORDS: &str = "file path dir sock url uri endpoint host name user username type method mode provider \
    backend helper store header algorithm parallelism bucket region model version database hasher hashers manager \
    policy prefix field label length stdin env var command validators";
/// Keys that open nothing, as in `SORT_KEY`.
const OTHER_KEYS: &str = "public cache sort partition foreign primary routing idempotency";

/// How surely a name holds a secret, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// It describes a secret, or is a key of another kind: `TOKEN_URL`, `CACHE_KEY`.
    Denied,
    Unknown,
    /// It may be a secret or a setting: `TOKEN_GITHUB`, `TOKEN_ENCODING`.
    Possible,
    /// `API_KEY`
    Likely,
    /// `DB_PASSWORD`, `SECRET_KEY_BASE`
    Password,
}

fn lists(table: &str, word: &str) -> bool {
    table.split(' ').any(|known| known == word)
}

fn ends_in(table: &str, word: &str) -> bool {
    table
        .split(' ')
        .any(|ending| word.ends_with(ending) || word.strip_suffix('s').is_some_and(|it| it.ends_with(ending)))
}

/// `clientSecret` and `CLIENT_SECRET_2` both give the words `client` and `secret`.
fn spaced(name: &str) -> String {
    let mut spaced = String::new();
    for (letter, previous) in name.chars().zip(" ".chars().chain(name.chars())) {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced
}

pub fn secrecy(name: &str) -> Secrecy {
    let spaced = spaced(name);
    let words: Vec<_> = spaced.split_whitespace().collect();
    let Some(last) = words.last() else { return Secrecy::Unknown };
    let is_secret = |word: &&str| lists(SECRET_WORDS, word) || ends_in(SECRET_ENDINGS, word);
    let is_password = words.iter().any(|word| ends_in(PASSWORD_ENDINGS, word));
    if words.contains(&"webhook") && matches!(*last, "url" | "uri") {
        Secrecy::Likely
    } else if lists(ABOUT_WORDS, last) || !is_password && words.iter().any(|word| lists(OTHER_KEYS, word)) {
        Secrecy::Denied
    } else if is_password {
        Secrecy::Password
    } else if is_secret(last) {
        Secrecy::Likely
    } else if words.iter().any(is_secret) {
        Secrecy::Possible
    } else {
        Secrecy::Unknown
    }
}

/// The environment variable that would hold the value of a flag or a key: `--api-key` gives `API_KEY`.
pub fn as_variable(name: &str) -> String {
    name.trim_start_matches('-').to_ascii_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}
