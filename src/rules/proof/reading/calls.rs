//! Whether a test changed only in how it calls the source, and not in what it expects.

use std::collections::BTreeSet;

use crate::model::names::Names;

/// What a caller adds when a function becomes asynchronous.
const WAITING: Names = Names("async await");

/// Whether the two are the same, but for arguments that calls of `callees` gained, lost or had reordered or wrapped.
///
/// `load(path)` may become `load(path, ",")`. It may not become `load(other)`: that is another test.
pub fn differ_only_in_calls(old: &[&str], new: &[&str], callees: &BTreeSet<String>) -> bool {
    let calls_one = old.iter().any(|token| callees.contains(*token));
    let [old, new] = [old, new].map(|code| if calls_one { unwrapped(code) } else { code.to_vec() });
    let [(old, old_calls), (new, new_calls)] = [&old, &new].map(|code| without_arguments(code, callees));
    old == new && old_calls.iter().zip(&new_calls).all(|(old, new)| has_all(old, new) || has_all(new, old))
}

/// Without what a caller adds when a result becomes optional or fallible: `Some(…)`, `Ok(…)` and `.unwrap()`.
fn unwrapped<'a>(mut code: &[&'a str]) -> Vec<&'a str> {
    let mut plain = Vec::new();
    while let Some((first, rest)) = code.split_first() {
        let wrapped = matches!(code, ["Some" | "Ok", "(", ..]).then(|| depths(rest).position(|depth| depth == 0));
        code = match (code, wrapped.flatten()) {
            ([".", "unwrap", "(", ")", rest @ ..], _) => rest,
            (_, Some(end)) => {
                plain.extend(unwrapped(&rest[1..end]));
                &rest[end + 1..]
            }
            _ => {
                plain.push(*first);
                rest
            }
        };
    }
    plain
}

/// The code with those calls left empty, and what each of them held.
fn without_arguments<'a>(code: &'a [&'a str], callees: &BTreeSet<String>) -> (Vec<&'a str>, Vec<&'a [&'a str]>) {
    let (mut rest, mut calls, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(&token) = code.get(at) {
        at += 1;
        rest.extend((!WAITING.has(token)).then_some(token));
        if callees.contains(token) && code.get(at).is_some_and(|it| Names("( {").has(it)) {
            let length = depths(&code[at..]).position(|depth| depth == 0).unwrap_or(0);
            calls.push(code.get(at + 1..at + length).unwrap_or_default());
            at += length;
        }
    }
    (rest, calls)
}

/// How many brackets are open after each token.
fn depths<'a>(code: &'a [&str]) -> impl Iterator<Item = i32> + 'a {
    code.iter().scan(0, |depth, token| {
        *depth += i32::from(Names("( [ {").has(token)) - i32::from(Names(") ] }").has(token));
        Some(*depth)
    })
}

/// Whether each of the `fewer` arguments stands whole somewhere among the `more`.
fn has_all(more: &[&str], fewer: &[&str]) -> bool {
    let mut depth = depths(fewer);
    let mut arguments = fewer.split(|token| depth.next() == Some(0) && *token == ",");
    arguments.all(|argument| {
        let value = if let [_, "=" | ":", value @ ..] = argument { value } else { argument };
        let stands_at = |at: usize| {
            more[at..].starts_with(value)
                && (at == 0 || Names("( [ { , = : & mut").has(more[at - 1]))
                && more.get(at + value.len()).is_none_or(|next| Names(") ] } ,").has(next))
        };
        value.is_empty() || (0..more.len()).any(stands_at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_may_come_and_go_but_no_value_changes() {
        let old = "assert load ( path , 5 ) == Stock ( [ 1 , 2 ] )";
        let callees = ["load", "Stock"].map(String::from).into();
        for (from, to, expected) in [
            ("5 )", "5 , comma )", true),
            (" , 5", "", true),
            ("path , 5", "size = 5 , file = path", true),
            ("path , 5", "{ path , size : 5 }", true),
            ("load", "await load", true),
            ("Stock ( [ 1 , 2 ] )", "Some ( Stock ( [ 1 , 2 ] ) )", true),
            ("5 )", "5 ) . unwrap ( )", true),
            ("Stock ( [ 1 , 2 ] )", "None", false),
            ("5", "6", false),
            ("5", "5 - 5", false),
            ("1 , 2", "1", false),
            ("==", "!=", false),
            ("] )", "] ) or True", false),
            ("load", "other", false),
        ] {
            let new = old.replace(from, to);
            let [old, new] = [old, &new].map(|it| it.split(' ').collect::<Vec<_>>());
            assert_eq!(differ_only_in_calls(&old, &new, &callees), expected, "{to}");
        }
    }
}
