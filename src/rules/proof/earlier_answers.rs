//! Keys that name a tree or a whole file change when the base moves. An answer holds while the change is the same.

use super::trials::ProofInput;
use crate::model::examination::Examination;
use crate::model::finding_key::FindingKey;

/// The key of a finding about the whole change. `key` makes it from a tree's id.
pub fn key_of_change(input: ProofInput, key: impl Fn(String) -> FindingKey) -> FindingKey {
    let is_the_same = |it: &Examination| !it.patch_id.is_empty() && it.patch_id == input.examination.patch_id;
    let earlier = input.state.judgements_on_earlier_bases().iter();
    let trees = earlier.filter(|it| it.examination.as_ref().is_some_and(is_the_same)).map(|it| &it.snapshot.tree);
    let mut keys = trees.map(|tree| key(tree.as_str().into()));
    keys.find(|key| input.state.is_excused(key)).unwrap_or_else(|| key(input.state.head_tree().as_str().into()))
}

/// The key of a finding about the test side.
///
/// 0.1.0 hashed a test's body in another way, so its answers are looked for too, while the files stay as they were.
pub fn key_of_tests(input: ProofInput, key: impl Fn(&Examination) -> FindingKey) -> FindingKey {
    let (files, rebased) = (&input.examination.test_side, input.state.judgements_on_earlier_bases().len());
    let earlier = input.state.judgements.iter().enumerate().filter_map(|(index, judgement)| {
        let then = judgement.examination.as_ref().filter(|it| it.test_side.len() == files.len())?;
        let is_the_same = then.test_side.iter().zip(files).all(|(then, now)| {
            let has_the_same_edit = index < rebased && !now.patch_id.is_empty() && then.patch_id == now.patch_id;
            then.path == now.path && (then.form == now.form || has_the_same_edit)
        });
        is_the_same.then_some(then)
    });
    earlier.map(&key).find(|key| input.state.is_excused(key)).unwrap_or_else(|| key(input.examination))
}
