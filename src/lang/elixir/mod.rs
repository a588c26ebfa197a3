//! Elixir.

mod exunit;

use anyhow::Result;

use crate::lang::facts::Facts;
use crate::lang::folder::Folder;
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::lang::toolchain::{ProvisionRecord, Provisioned, Site, Toolchain};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Elixir;

const FACTS: Facts = Facts {
    name: "Elixir",
    sandbox: SandboxNeeds::caches("${HEX_HOME:-~/.hex}/ ${MIX_HOME:-~/.mix}/"),
    spec_words: Names("elixir"),
    programs: Names("mix"),
    extensions: Names("ex exs"),
    manifests: Names("mix.exs"),
    lockfiles: &[("mix.exs", Names("mix.lock"))],
    install_commands: &["mix deps.get"],
    name_links: NameLinks {
        queries: &[(Names("ex exs"), include_str!("names.scm"))],
        starts_anything: Names("ConnCase"),
    },
    test_files: Names("*_test"),
    test_commands: &[("mix.exs", "mix test")],
    commands: Programs { launchers: Names("elixir"), test_runners: Names("mix:test"), ..Programs::NONE },
    grammars: &[Grammar::new(
        "ex exs",
        || tree_sitter_elixir::LANGUAGE.into(),
        include_str!("elixir.scm"),
        include_str!("elixir.doubts.scm"),
    )],
    runner_settings: Names("test_helper.exs"),
    caches: &[(Names("_build"), Names("mix.exs"))],
    foreign_directories: Names("deps _build"),
    path_manifests: Names("mix.exs"),
    ..Facts::NONE
};

impl Language for Elixir {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[exunit::RUNNER]
    }

    /// Only an umbrella project has this key.
    fn includes(&self, outer: &Folder, _inner: &Folder) -> Option<bool> {
        Some(outer.text("mix.exs").contains("apps_path:"))
    }
}

impl Toolchain for Elixir {
    fn select_files(&self, site: &Site, _: &mut ProvisionRecord, files: &mut Provisioned) -> Result<()> {
        // `deps` is an ordinary word, so it counts only beside a manifest.
        let is_mix_deps =
            |path: &mut RepoPath| path.name() == b"deps" && site.in_worktree(path).with_file_name("mix.exs").exists();
        files.copied.extend(files.lacking.extract_if(.., is_mix_deps));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::syntax::Source;
    use crate::model::check::{Ending, Verdict};
    use crate::model::plan::Check;

    #[test]
    fn tests_and_their_tags_are_read_from_source() {
        let text = r#"defmodule CartTest do
  describe "total" do
    test "sums \"prices\"", %{cart: cart} do
      assert total(cart) == 12
    end
    @tag :skip
    test "ships" do
    end
  end
  @tag skip: false
  test "counts", do: assert(true)
  defp total(cart), do: "test \"no\" do end"
end"#;
        let source = Source::new(text.to_owned(), crate::lang::grammar_of(&"cart_test.exs".into()));
        let tests: Vec<_> = source
            .tests(&"a.exs".into())
            .into_iter()
            .map(|test| test.definition)
            .map(|test| (test.name, test.mark.is_some()))
            .collect();
        assert_eq!(tests, [("sums \"prices\"".into(), false), ("ships".into(), true), ("counts".into(), false)]);
    }

    #[test]
    fn the_summary_of_elixir_1_20_is_read() {
        for (summary, verdict, counts) in [
            ("Result: 4 passed (1 doctest, 3 tests), 1 skipped", Verdict::Green, [4, 0, 1]),
            ("Result: 2/3 passed (1/1 doctest, 1/2 tests), 1 skipped, 1 excluded", Verdict::Red, [2, 1, 2]),
            ("Result: 0 tests, 4 invalid, 1 skipped", Verdict::Red, [0, 4, 1]),
        ] {
            let mut reader = crate::lang::output_reader(&Check::shell("mix test"), &[]).unwrap();
            reader.feed(b"Running ExUnit with seed: 1, max_cases: 4\n\n..\n");
            reader.feed(format!("Finished in 0.05 seconds (0.00s async, 0.05s sync)\n\n{summary}\n").as_bytes());
            let outcome = reader.finish(Ending::Code(0), None);
            assert_eq!(
                (outcome.verdict, [outcome.passed, outcome.failed, outcome.skipped]),
                (verdict, counts.map(Some))
            );
        }
    }
}
