//! Marks tasks as done in a list's file, and changes no other byte.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::{Edit, parse};
use crate::config::source::{Document, Source};
use crate::model::error::Problem;
use crate::model::list::GivenTask;
use crate::model::path::RepoPath;
use crate::model::text::clip;

/// The file with these tasks done. A parent is done with the last of its leaves that is not left out.
pub fn mark_done(path: &RepoPath, bytes: &[u8], tasks: &[GivenTask]) -> Result<Vec<u8>, Problem> {
    let document =
        Document::of(&Source { shown: path.to_string(), in_repo: Some(path.clone()), bytes: bytes.to_vec() })?;
    let mut lists: Vec<_> = parse(&document)?.into_iter().map(|parsed| parsed.list).collect();
    let mut edits = Vec::new();
    for GivenTask { title, key, open_steps } in tasks {
        let Some((position, list)) = lists.iter_mut().find_map(|list| Some((list.find(key)?, list))) else {
            let problem = Problem::usage(format!("{path} no longer has the task \"{}\"", clip(title, 200)));
            return Err(problem.hint("put the task back, with the title that it had"));
        };
        let task = &mut list.tasks[position];
        if !task.done && task.marks.len() > *open_steps {
            let problem =
                Problem::usage(format!("\"{}\" has steps in {path} that its run was not given", clip(title, 200)));
            return Err(problem.hint("start the list again to have those done"));
        }
        if !std::mem::replace(&mut task.done, true) {
            edits.append(&mut task.marks);
        }
        let phase = task.phase;
        if !list.tasks.iter().any(|task| task.phase == phase && task.is_wanted()) {
            edits.extend(list.phases[phase].mark.take());
        }
    }
    edits.sort_by_key(|edit| edit.range.start);
    Ok(apply(&document.text, bytes, &edits))
}

/// Decoding changes line ends, marks and odd spaces, but keeps each visible ASCII character. So the nth of those in the
/// text is the nth in the file.
fn apply(text: &str, bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    // How wide a unit is, and which of its bytes holds an ASCII character.
    let (width, low) = match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding == UTF_16LE => (2, 0),
        Some((encoding, _)) if encoding == UTF_16BE => (2, 1),
        _ => (1, 0),
    };
    let is_visible = |unit: &[u8]| unit[low].is_ascii_graphic() && (width == 1 || unit[1 - low] == 0);
    let in_file = bytes.chunks_exact(width).enumerate().filter(|(_, unit)| is_visible(unit)).map(|(at, _)| at * width);
    let in_text = text.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_graphic()).map(|(at, _)| at);
    let places: Vec<_> = in_text.zip(in_file).collect();
    let place = |at: usize| places[places.partition_point(|(it, _)| *it < at)].1;
    let (mut marked, mut copied) = (Vec::new(), 0);
    for edit in edits {
        marked.extend(&bytes[copied..place(edit.range.start)]);
        marked.extend(edit.text.bytes().flat_map(|byte| (0..width).map(move |it| if it == low { byte } else { 0 })));
        copied = place(edit.range.end - 1) + width;
    }
    marked.extend(&bytes[copied..]);
    marked
}
