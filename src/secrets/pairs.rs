//! Names and their values, in the spellings of settings files, connection strings and commands.

const QUOTES: [char; 2] = ['"', '\''];

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// What lies between the quote that opens `text` and the one that closes it.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|it| QUOTES.contains(it))?;
    let inner = &text[1..];
    let closing = inner.match_indices(quote).find(|(at, _)| !inner[..*at].ends_with('\\'));
    Some(closing.map_or(inner, |(at, _)| &inner[..at]))
}

/// Such as `get_password()` or `os.environ["KEY"]`.
fn is_code(value: &str) -> bool {
    value.trim_start_matches(is_name_part).starts_with(['(', '[']) && value.contains([')', ']', '"', '\''])
}

/// A line that is one setting: `export A="b" # c`, `a: b`, `"a": "b",` or `//host/:_authToken=b`.
/// Its value runs to the end of the line, spaces included.
pub fn assignment(line: &str) -> Option<(&str, &str)> {
    let at = [line.find('='), line.find(": ")].into_iter().flatten().min()?;
    let name = line[..at].trim_end().rsplit([' ', ':']).next()?.trim_matches(QUOTES);
    let value = line[at + 1..].trim();
    let is_spaced = line[at + 1..].starts_with(' ');
    let bare = || value.split(" #").next().map(str::trim_end).filter(|it| !(is_spaced && is_code(it)));
    Some((name, quoted(value).or_else(bare)?))
}

/// Whether the line starts as `A=` or `export A=` does, where a bare word is a value.
pub fn is_shell_assignment(line: &str) -> bool {
    let name = line.trim_start_matches("export ").split_once('=').map(|(name, _)| name);
    name.is_some_and(|name| name.chars().all(|it| is_name_part(it) && !it.is_lowercase()))
}

/// Every pair anywhere in `text`: `a=b;`, `'a': 'b'`, `'a' => 'b'`, `<a>b</a>`, `define('A', 'b')`, `--a b`,
/// `name="a" value="b"`, and netrc's `password b`.
pub fn embedded(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut next = 0;
    text.split_inclusive(|it| !is_name_part(it)).filter_map(move |piece| {
        let (start, name) = (next, piece.trim_end_matches(|it| !is_name_part(it)));
        next += piece.len();
        let value = || value_after(&text[..start], name, &text[start + name.len()..]);
        let is_our_own_mask = name == "secret" && text[..start].ends_with('[');
        (!name.is_empty() && !is_our_own_mask).then(value)?.map(|value| (name, value))
    })
}

fn value_after<'a>(before: &str, name: &str, after: &'a str) -> Option<&'a str> {
    let is_quoted = before.ends_with(QUOTES) && after.starts_with(QUOTES);
    let rest = if is_quoted { after[1..].trim_start_matches(']') } else { after };
    let spaced = rest.trim_start_matches([' ', '\t']);
    if let Some(value) = spaced.strip_prefix("value=").filter(|_| is_quoted) {
        return quoted(value);
    } else if let Some(value) = spaced.strip_prefix(',') {
        return quoted(value.trim_start()).filter(|_| is_quoted && before.trim_end_matches(QUOTES).ends_with('('));
    } else if let Some(value) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return value.split('<').next();
    }
    // A colon with nothing around it is part of a name, as in `test:auth:slow`.
    let after_colon = spaced.strip_prefix(':').filter(|value| is_quoted || value.starts_with([' ', '"', '\'']));
    let assigned = ["=>", ":=", "="].iter().find_map(|sign| spaced.strip_prefix(sign)).or(after_colon);
    let takes_next_word = match name {
        "password" | "requirepass" => {
            matches!(before.split_whitespace().next(), None | Some("machine" | "login" | "default"))
        }
        _ => name.starts_with("--") || matches!(name, "Bearer" | "Basic"),
    };
    let written = assigned.or((takes_next_word && spaced.len() < rest.len()).then_some(spaced))?;
    let value = written.trim_start_matches([' ', '\t']);
    // In `A= command`, the value is empty.
    let is_empty = rest.starts_with("= ") && !value.starts_with(QUOTES);
    let ends = |it: char| it.is_whitespace() || matches!(it, ';' | '&' | '|' | ',' | '"' | '\'' | '<' | '>');
    let bare = || {
        let word = value.split(ends).next()?;
        let is_code = is_code(&value[..value.ceil_char_boundary(word.len() + 1)]);
        (!is_empty && !is_code && !word.starts_with(['-', '='])).then_some(word)
    };
    quoted(value).or_else(bare)
}

/// The password in a line of `.pgpass`: `host:port:database:user:password`.
pub fn pgpass(line: &str) -> Option<&str> {
    let fields: Vec<_> = line.splitn(5, ':').collect();
    let [host, port, _, _, password] = fields[..] else { return None };
    (!host.contains(' ') && (port == "*" || port.len() >= 4 && port.parse::<u16>().is_ok())).then_some(password)
}
