//! `sandbox-exec`, on macOS.

use std::ffi::OsString;

use super::access::{Access, Rules};

/// A sandbox cannot be started inside another, and both Codex and the Swift package manager start one; so theirs
/// takes the place of ours. `ps` is setuid, and no sandbox lets such a program start.
const PROFILE_START: &str = r#"(version 1)
(allow default)
(allow process-exec (with no-sandbox) (literal "/usr/bin/sandbox-exec") (literal "/bin/ps"))
"#;

/// The last rule that matches decides. Paths go in parameters, so that no character in them needs quoting.
pub fn words(rules: &Rules) -> Vec<OsString> {
    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    let mut profile = PROFILE_START.to_owned();
    for (number, (path, access)) in rules.iter().enumerate() {
        let action = if access == Access::Writable { "allow" } else { "deny" };
        profile += &format!("({action} file-write* (subpath (param \"PATH_{number}\")))\n");
        let mut parameter = OsString::from(format!("PATH_{number}="));
        parameter.push(path);
        words.extend(["-D".into(), parameter]);
    }
    words.extend(["-p".into(), profile.into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeper_rules_come_later_and_no_path_enters_the_profile() {
        let given = [("/Users/me/\"a\")/.git/own", Access::Writable), ("/Users/me/\"a\")", Access::ReadOnly)];
        let words = words(&Rules::of_real_paths(given.map(|(path, access)| (path.into(), access))));
        let rules =
            "(deny file-write* (subpath (param \"PATH_0\")))\n(allow file-write* (subpath (param \"PATH_1\")))\n";
        let expected = [
            "/usr/bin/sandbox-exec",
            "-D",
            "PATH_0=/Users/me/\"a\")",
            "-D",
            "PATH_1=/Users/me/\"a\")/.git/own",
            "-p",
            &format!("{PROFILE_START}{rules}"),
        ];
        assert_eq!(words, expected);
    }
}
