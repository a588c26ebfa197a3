//! `log`.

use anyhow::Result;
use serde_json::json;

use super::args::RunArg;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::ui;
use crate::ui::console::Console;

pub fn log(args: RunArg, console: Console) -> Result<Code> {
    let record = Record::open(Workspace::discover()?.find_run(args.run.as_deref())?)?;
    match console.json {
        true => ui::json::print(
            json!({"run": record.directory.name, "log": record.directory.log().to_string_lossy(), "text": record.log()}),
        ),
        false => console.document(&record.log()),
    }
    Ok(Code::Done)
}
