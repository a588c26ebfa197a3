//! The plan for finding out whether a change's new tests notice when the code under them is wrong.

use serde::{Deserialize, Serialize};

use super::examination::Definition;
use super::id::ObjectId;
use super::path::RepoPath;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SpoilingPlan {
    /// The tests that the change adds or edits.
    pub tests: Vec<FreshTest>,
    /// In the order in which to try them.
    pub spoilings: Vec<Spoiling>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FreshTest {
    pub definition: Definition,
    pub line: usize,
    pub is_added: bool,
    /// These count its helpers and fixtures as part of it.
    pub asserts: bool,
    /// It has more in it than assertions about literals and local variables.
    pub uses_other_code: bool,
    pub reads_source: bool,
    /// The functions of the product that it names.
    pub calls: Vec<String>,
    /// One of those is not in the base.
    pub calls_a_new_function: bool,
    /// Only the bodies of old functions changed, and it has no name that they gained. So the base lacks none for it.
    pub has_only_old_names: bool,
    /// A test beside it that differs only by its name.
    pub copy_of: Option<String>,
}

/// The snapshot with one function spoiled, or several at once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spoiling {
    pub functions: Vec<Place>,
    pub way: Way,
    pub tree: ObjectId,
    /// The tests whose failure would show that they notice, by their place in the plan.
    pub tests: Vec<usize>,
    pub used_to: Use,
    /// Else the tests only call it.
    pub is_changed: bool,
}

/// What a test's failure on a spoiling shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Use {
    #[default]
    Catch,
    /// That a required test is not hollow, but not that the change is tested.
    ClearRequiredTests,
    /// Only that the test does call this function, and not another of its name.
    ConfirmTheCall,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    /// Return another truthy value of the same type, or the opposite boolean.
    #[default]
    OtherValue,
    Nothing,
    /// For where no value of the type can be made, and for tests which assert that nothing is raised.
    Raise,
}

/// A function or a variable in the snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub name: String,
    pub file: RepoPath,
    pub line: usize,
}

impl Spoiling {
    /// `total (cart.py:3) returns another value`
    pub fn describe(&self) -> String {
        let functions = super::text::listed(&self.functions, 7);
        match self.way {
            _ if self.functions.len() > 1 => format!("{functions} are all spoiled"),
            Way::OtherValue => format!("{functions} returns another value"),
            Way::Nothing => format!("{functions} does nothing"),
            Way::Raise => format!("{functions} raises an error"),
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({}:{})", self.name, self.file, self.line)
    }
}
