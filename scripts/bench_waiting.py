"""The rows of scripts/bench that time a whole run on a slow suite, beside the shell loop `agent; CHECK || again`.

A scripted agent adds a function and its test to a project. Its own time is taken off both sides.
"""

import re
import shlex
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

WRONG_FACTORS = (3, 4, 5)
RIGHT_FACTOR = 2
GENERATED_TESTS, GENERATED_SECONDS = 200, 20


@dataclass
class Suite:
    label: str
    root: Path
    runner: str
    check: str
    # Both from the root.
    source_directory: str
    test_directory: str

    def sh(self, script: str, must_pass: bool = True) -> float:
        began = time.perf_counter()
        done = subprocess.run(["sh", "-c", script], cwd=self.root, capture_output=True, text=True, check=False)
        if must_pass and done.returncode:
            raise SystemExit(f"{script} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}")
        return time.perf_counter() - began

    def name_in(self, file: Path, pattern: str) -> str:
        found = re.search(pattern, file.read_text(), re.MULTILINE)
        if not found:
            raise SystemExit(f"{file} does not name its package")
        return found[1].replace("-", "_")

    def files(self, factor: int) -> dict[str, str]:
        source, tests = self.source_directory, self.test_directory
        if self.runner == "pytest":
            test = f"from {Path(source).name}.doubling import double\n    assert double(21) == 42"
            return {
                f"{source}/doubling.py": f"def double(n):\n    return n * {factor}\n",
                f"{tests}/test_doubling.py": f"def test_double():\n    {test}\n",
            }
        if self.runner in ("jest", "vitest"):
            start = "import { expect, test } from 'vitest';\n" if self.runner == "vitest" else ""
            module = "../" * len(Path(tests).parts) + f"{source}/doubling.js"
            test = "test('doubles', () => {\n  expect(double(21)).toBe(42);\n});"
            return {
                f"{source}/doubling.js": f"export function double(n) {{\n  return n * {factor};\n}}\n",
                f"{tests}/doubling.test.js": f"{start}import {{ double }} from '{module}';\n{test}\n",
            }
        if self.runner == "go":
            package = "package " + self.name_in(min((self.root / source).glob("*.go")), r"^package (\w+?)(_test)?$")
            test = 'func TestTwice(t *testing.T) {\n\tif got := Twice(21); got != 42 {\n\t\tt.Fatal(got)\n\t}\n}'
            return {
                f"{source}/doubling.go": f"{package}\n\nfunc Twice(n int) int {{\n\treturn n * {factor}\n}}\n",
                f"{source}/doubling_test.go": f'{package}\n\nimport "testing"\n\n{test}\n',
            }
        crate = self.name_in(self.root / "Cargo.toml", r'^name = "(.*)"')
        lib = subprocess.check_output(["git", "show", f"bench-base:{source}/lib.rs"], cwd=self.root, text=True)
        return {
            f"{source}/lib.rs": f"{lib}\n/// Doubles.\npub fn double(n: u32) -> u32 {{\n    n * {factor}\n}}\n",
            f"{tests}/doubling.rs": f"#[test]\nfn doubles() {{\n    assert_eq!({crate}::double(21), 42);\n}}\n",
        }

    def edit(self, factor: int) -> str:
        return "; ".join(f"printf %s {shlex.quote(text)} > {path}" for path, text in self.files(factor).items())

    def reset(self) -> None:
        self.sh("git reset -q --hard bench-base; git clean -qfd")

    def shell_loop(self, factors: tuple[int, ...], tests_itself: bool) -> list[float]:
        """How long each run of the check took. No loop can do without the last, which is the green."""
        waits = []
        for factor in factors:
            self.sh(self.edit(factor))
            waits += [self.sh(self.check, factor == RIGHT_FACTOR) for _ in range(1 + tests_itself)]
        return waits

    def git_loop(self, command: str, factors: tuple[int, ...], tests_itself: bool, thinking: float) -> float:
        turns = "".join(f"{number}) {self.edit(factor)};; " for number, factor in enumerate(factors, 1))
        agent = f"[ $GIT_LOOP_PASS != 1 ] || sleep {thinking}; case $GIT_LOOP_PASS in {turns}esac"
        agent += "; git loop judge" if tests_itself else ""
        # With another variable, no earlier green is remembered.
        words = f"{command} --check {shlex.quote(self.check)} --agent-cmd {shlex.quote(agent)}"
        waited = self.sh(f"BENCH_RUN={time.time()} git loop {words}") - thinking
        self.sh("git loop clean")
        return waited


def generate(root: Path) -> Suite:
    """Tests that sleep, so that the suite takes the same time on any machine."""
    (root / "shop").mkdir(parents=True)
    (root / "tests").mkdir()
    (root / ".gitignore").write_text("__pycache__/\n")
    (root / "shop/__init__.py").write_text("")
    pause = GENERATED_SECONDS / GENERATED_TESTS
    for file in range(GENERATED_TESTS // 10):
        tests = "".join(f"\n\ndef test_{number}():\n    time.sleep({pause})\n" for number in range(10))
        (root / f"tests/test_part_{file}.py").write_text(f"import time\n{tests}")
    suite = Suite("generated", root, "pytest", "python3 -m pytest -q", "shop", "tests")
    suite.sh("git init -q -b main; git add -A; git commit -qm first")
    return suite


def waiting(suite: Suite, rounds: int, wanted: str) -> None:
    suite.sh(f"git tag -f bench-base; {suite.check}")
    # A real agent's first turn outlasts the suite. One run warms the checker, as the last line did the checkout.
    thinking = round(1.5 * suite.shell_loop((RIGHT_FACTOR,), False)[0], 1)
    suite.reset()
    start, four = "start -m 'Add a function that doubles'", (*WRONG_FACTORS, RIGHT_FACTOR)
    suite.git_loop(start, (RIGHT_FACTOR,), False, 0)
    rows = [
        ("a feature in 1 pass", start, (RIGHT_FACTOR,), False, 1.3),
        ("the same, and the agent tests its own work", start, (RIGHT_FACTOR,), True, 0.65),
        ("a feature in 4 passes", start, four, False, 0.4),
        ("`fix` in 4 passes", "fix --max-passes 4", four, False, 0.5),
    ]
    for what, command, factors, tests_itself, goal in (row for row in rows if re.search(wanted, row[0])):
        ours, theirs, greens = [], [], []
        for _ in range(rounds):
            if command != start:
                suite.sh(f"{suite.edit(1)}; git add -A; git commit -qm bug")
            ours.append(suite.git_loop(command, factors, tests_itself, thinking))
            checks = suite.shell_loop(factors, tests_itself)
            theirs.append(sum(checks))
            greens.append(checks[-1])
            suite.reset()
        mine, other = statistics.median(ours), statistics.median(theirs)
        verdict = f"{goal:g}{'' if mine / other <= goal else ', missed'}; floor {statistics.median(greens) / other:.2f}"
        cells = [what, suite.label, f"{mine * 1000:.0f}", f"{other * 1000:.0f}", f"{mine / other:.2f}", verdict, ""]
        print("|", " | ".join(cells), "|", flush=True)
    suite.sh("git loop clean --all")
