//! Whether a command looks only at the files that are staged, as the linters of a pre-commit hook do.

use super::line::file_name;
use crate::model::names::Names;

const HOOK_RUNNERS: Names = Names("pre-commit prek lefthook");
const OPTIONS_THAT_NAME_FILES: Names = Names("-a --all-files --files --file --from-ref --last-commit --diff");

pub fn reads_staged_files(words: &[String]) -> bool {
    let words: Vec<_> = words.iter().map(|word| file_name(word.split('=').next().unwrap_or(word))).collect();
    let has = |names: Names| words.iter().any(|word| names.has(word));
    let is_for_staged_files = words.iter().any(|word| word.ends_with("-staged"))
        || (has(Names("diff diff-index")) && has(Names("--cached")))
        || (has(HOOK_RUNNERS) && !has(Names("install autoupdate")));
    is_for_staged_files && !has(OPTIONS_THAT_NAME_FILES)
}
