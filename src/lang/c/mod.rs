//! C and C++.

pub mod ctest;

use crate::lang::facts::Facts;
use crate::lang::language::Language;
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
use crate::verdict::runner::Runner;

pub struct C;

const FACTS: Facts = Facts {
    name: "C",
    extensions: Names("c cc cpp cxx h hpp"),
    other_extensions: Names("mm cmake"),
    manifests: Names("CMakeLists.txt meson.build"),
    test_files: Names("test_* *_test *_tests *_unittest"),
    runner_settings: Names("CTestCustom.cmake CTestConfig.cmake"),
    ..Facts::NONE
};

impl Language for C {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[ctest::RUNNER]
    }
}

impl Toolchain for C {}
