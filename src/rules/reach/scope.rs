//! The bounds that come with a failing test: its file, its direct fixtures, the changelog, and a few of its sources.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::locate::Index;
use super::{Reach, by_name, from_test, named_by};
use crate::lang::facts::Facts;
use crate::lang::test_side::{is_test_file, is_test_side};
use crate::lang::{self, is_code};
use crate::model::files::{Files, Kind};
use crate::model::layout::{self, files_under};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::{Pattern, Quota};
use crate::model::test_id::TestId;
use crate::rules::globs::Globs;

const MOST_SOURCES: usize = 3;
/// Past this many sources, we stop looking in each for the data files that it names.
const MOST_SEARCHED: usize = 200;
/// The origin of a pattern that lets in new files only.
pub const NEW_FILES: &str = "new files";

/// What is no source file, whether it is there yet or not.
const NOT_SOURCES: Names = Names("tests test __tests__ testdata *_test.* *.test.* *.spec.* *.md .*");
const CHANGELOGS: Names = Names("changelog changes history news release-notes release_notes releases");
const CHANGELOG_DIRECTORIES: Names = Names(".changeset .changes changelog changelog.d newsfragments");

pub struct Scope {
    pub allow: Vec<Pattern>,
    pub quota: Quota,
}

/// `directory` is where the check runs. `test` is empty where the failure names none.
pub fn of_failure(files: &dyn Files, directory: &RepoPath, test: &TestId, trace: &str) -> Scope {
    let project = lang::project(files);
    let index = Index::new(&project, directory);
    let traced = index.mentioned_in(trace);
    let test_file = index.test_file(test, &traced);
    let mut reach = test_file.as_ref().map(|file| from_test(&project, file, |_| false)).unwrap_or_default();
    if test_file.is_none() || test.as_str().is_empty() {
        reach.packages.insert(directory.clone());
    } else if let Some(file) = &test_file {
        by_name::narrow(&project, index.all(), file, &mut reach);
    }
    reach.files.extend(traced.iter().cloned());

    let mut own: BTreeSet<RepoPath> = test_file.iter().flat_map(|file| fixtures(files, file, test, &reach)).collect();
    own.extend(traced.into_iter().filter(|path| is_test_side(path) && !is_test_file(path)));
    let mut sources: BTreeSet<_> = reach.files.iter().filter(|path| !is_test_side(path)).cloned().collect();
    sources.retain(|path| Some(path) != test_file.as_ref());
    let homes = sources.iter().chain(&test_file).flat_map(RepoPath::parents).chain(reach.packages.iter().cloned());
    let changelogs = changelogs(files, homes.chain([RepoPath::default()]).collect());
    let allow = test_file.iter().chain(&own).chain(&changelogs).map(literal).collect();
    let facts = test_file.iter().chain(&sources).find_map(lang::of).map_or(&Facts::NONE, |language| language.facts());
    // Where no test can be named, it may be the build that is broken.
    let build_files = if test.as_str().is_empty() { Vec::new() } else { build_files(facts, &index, &sources) };
    let mut quota = quota(files, facts, &index, sources, &reach.packages);
    quota.except.extend(build_files);
    Scope { allow, quota }
}

/// Those of the test's language, whether they are there yet or not, and any other's. What the test reaches is source.
fn build_files(facts: &Facts, index: &Index, sources: &BTreeSet<RepoPath>) -> Vec<Pattern> {
    let names = facts.manifests.iter().chain(facts.build_files.iter());
    let mut patterns: Vec<_> = names.map(|name| Pattern::new(format!("**/{name}"))).collect();
    patterns.retain(|pattern| !covers_any(pattern, sources.iter()));
    let covered = Globs::anchored(&patterns);
    let others = index.all().filter(|it| lang::is_build_file(it) && !covered.covers(it) && !sources.contains(it));
    patterns.extend(others.collect::<BTreeSet<_>>().into_iter().map(literal));
    patterns
}

fn covers_any<'a>(pattern: &Pattern, mut paths: impl Iterator<Item = &'a RepoPath>) -> bool {
    let glob = Globs::anchored(std::slice::from_ref(pattern));
    paths.any(|path| glob.covers(path))
}

fn literal(path: &RepoPath) -> Pattern {
    Pattern::literal(if path.is_root() { ".".into() } else { path.to_text() })
}

/// What the test's own file imports or names on the test side, and the snapshots that its runner keeps for it.
fn fixtures(files: &dyn Files, test_file: &RepoPath, test: &TestId, reach: &Reach) -> Vec<RepoPath> {
    let is_fixture = |path: &RepoPath| is_test_side(path) && !is_test_file(path);
    let is_wanted = |path: &&RepoPath| match files.kind(path) {
        // A directory stands for its files only where the test picks none of them by name.
        Some(Kind::Directory) => {
            !reach.direct.iter().any(|other| other != *path && other.is_within(path))
                && files_under(files, path).iter().all(is_fixture)
        }
        _ => is_fixture(path) && !(is_code(path) && files.read(path).is_some_and(|bytes| bytes.is_empty())),
    };
    let mut found: Vec<_> = reach.direct.iter().filter(is_wanted).cloned().collect();
    let stem = test_file.as_path().file_stem().unwrap_or_default().to_string_lossy();
    let name = test.name().trim_start_matches("test_");
    let beside = ["__snapshots__", "snapshots"].map(|it| test_file.parent().unwrap_or_default().join(it));
    found.extend(beside.iter().flat_map(|directory| files.list(directory)).map(|(path, _)| path).filter(|path| {
        let snapshot = String::from_utf8_lossy(path.name());
        snapshot == stem || snapshot.starts_with(&format!("{stem}.")) || !name.is_empty() && snapshot.contains(name)
    }));
    found
}

fn changelogs(files: &dyn Files, directories: BTreeSet<RepoPath>) -> Vec<RepoPath> {
    let projects = directories.into_iter().filter(|it| lang::is_project(files, it));
    let places = projects.flat_map(|project| [project.join("docs"), project.join("doc"), project]);
    let found = places.flat_map(|place| files.list(&place)).filter(|(path, kind)| {
        let name = String::from_utf8_lossy(path.name()).to_lowercase();
        match kind {
            Kind::File => !is_code(path) && CHANGELOGS.has(name.split('.').next().unwrap_or_default()),
            Kind::Directory => CHANGELOG_DIRECTORIES.has(name) && !files_under(files, path).iter().any(is_code),
        }
    });
    let found: Vec<_> = found.map(|(path, _)| path).collect();
    if found.is_empty() { vec!["CHANGELOG.md".into()] } else { found }
}

/// `facts` are of the test's language.
fn quota(
    files: &dyn Files,
    facts: &Facts,
    index: &Index,
    sources: BTreeSet<RepoPath>,
    packages: &BTreeSet<RepoPath>,
) -> Quota {
    let is_source = |path: &RepoPath| is_code(path) || facts.other_extensions.has(path.extension());
    let is_in_a_package = |path: &RepoPath| path.parents().any(|above| packages.contains(&above));
    let loose: BTreeSet<_> = sources.iter().filter(|path| !is_in_a_package(path)).cloned().collect();
    let mut reached = loose.clone();
    let named = loose.iter().filter(|path| is_source(path)).take(MOST_SEARCHED).flat_map(|path| named_by(files, path));
    reached.extend(named.filter(|path| layout::is_file(files, path) && !is_source(path) && !is_test_side(path)));

    let mut new_files = BTreeSet::new();
    let mut except = BTreeSet::new();
    for directory in loose.iter().filter(|path| is_source(path)).filter_map(RepoPath::parent).collect::<BTreeSet<_>>() {
        let here: Vec<_> = loose.iter().filter(|path| path.parent().as_ref() == Some(&directory)).collect();
        // The top of a project holds all sorts, so only more of the same language counts as beside a source there.
        let is_top = lang::is_project(files, &directory);
        let endings = here.iter().map(|path| if is_top { path.extension().as_bstr() } else { "*".into() });
        let escaped = RepoPath::from(globset::escape(&directory.to_text()).as_str());
        new_files.extend(endings.map(|ending| escaped.join(format!("*.{ending}")).to_text().into_owned()));
        let stubs = here.iter().flat_map(|it| facts.stub_extensions.iter().map(|end| it.as_path().with_extension(end)));
        let stubs: BTreeSet<_> = stubs.collect();
        for (path, kind) in files.list(&directory) {
            let is_data =
                if kind == Kind::File { !is_source(&path) } else { !files_under(files, &path).iter().any(is_source) };
            if stubs.contains(path.as_path())
                || is_data && !is_top && !path.name().starts_with(b".") && path.extension() != b"md"
            {
                reached.insert(path);
            } else if path.name().contains(&b'.') && !reached.iter().any(|it| it.is_within(&path)) {
                except.insert(path);
            }
        }
    }
    reached.retain(|path| !is_test_side(path));
    let new_files = new_files.into_iter().map(|text| Pattern { origin: NEW_FILES.to_owned(), ..Pattern::new(text) });
    let among: Vec<_> = packages.iter().chain(&reached).map(literal).chain(new_files).collect();

    let hides_a_source = |pattern: &Pattern| covers_any(pattern, sources.iter().chain(packages));
    let tests =
        facts.test_files.iter().filter(|it| it.contains('*') && !it.starts_with('!')).map(|it| format!("{it}.*"));
    let names: BTreeSet<_> =
        NOT_SOURCES.iter().chain(facts.runner_settings.iter()).map(String::from).chain(tests).collect();
    let globs: Vec<_> =
        names.iter().map(|it| Pattern::new(format!("**/{it}"))).filter(|it| !hides_a_source(it)).collect();
    let (inside, outside) = (Globs::anchored(&among), Globs::anchored(&globs));
    except.extend(index.all().filter(|path| is_test_side(path) && inside.covers(path)).cloned());
    // The other packages of a workspace may lie inside the one at its root.
    if let Some(language) =
        lang::LANGUAGES.iter().find(|it| packages.iter().all(|at| it.is_separate_package(files, at)))
    {
        let nested = index.all().filter(|path| language.facts().manifests.has(path.name()) && is_in_a_package(path));
        let is_reached = |directory: &RepoPath| packages.iter().chain(&sources).any(|it| it.is_within(directory));
        except.extend(nested.filter_map(RepoPath::parent).filter(|directory| !is_reached(directory)));
    }
    except.retain(|path| !outside.covers(path) && !packages.iter().any(|package| package.is_within(path)));
    Quota { among, except: except.iter().map(literal).chain(globs).collect(), most: MOST_SOURCES }
}
