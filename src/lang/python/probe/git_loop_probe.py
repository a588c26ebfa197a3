"""Tells git loop how each test of a pytest or unittest session went.

Every Python process of a check imports this, so it loads nothing and changes nothing until a runner is imported.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

SETTINGS = os.environ.get("GIT_LOOP_PROBE")
LONGEST_DETAIL = 40_000
MOST_TOLD_EARLY = 20


class Report:
    """One session. Its file is made at once and filled at the end, so an empty one means that the process died."""

    current: Report | None = None

    def __init__(self, runner: str, settings: dict[str, Any]) -> None:
        import json
        import time

        # Tests may replace any of these, or leave the process by fork.
        self.dumps, self.pid = json.dumps, os.getpid()
        self.is_thorough: bool = settings["thorough"]
        # The tests to run, each with all of its cases; none for a whole run.
        self.only: list[dict[str, Any]] = settings.get("only") or []
        self.tests: dict[str, dict[str, str]] = {}
        self.load_errors: list[str] = []
        self.is_unfinished = False
        self.directory = os.path.relpath(os.getcwd(), os.path.realpath(settings["root"]))
        os.makedirs(settings["reports"], exist_ok=True)
        self.path = os.path.join(settings["reports"], f"{time.time_ns()}-{self.pid}.{runner}")
        self.open = open
        self.open(self.path, "w").close()
        # Where failures are told while the session goes on, if anyone is waiting for them.
        self.early_path: str | None = None
        self.told: list[dict[str, str]] = []
        if settings.get("so_far"):
            os.makedirs(settings["so_far"], exist_ok=True)
            self.early_path = os.path.join(settings["so_far"], os.path.basename(self.path))

    @classmethod
    def begin(cls, runner: str) -> Report | None:
        """None for a session that a test started, which is the test's own business."""
        import json

        if cls.current or not SETTINGS:
            return None
        settings = json.loads(SETTINGS)
        hide_from_children(settings)
        try:
            if os.path.join(os.getcwd(), "").startswith(os.path.join(os.path.realpath(settings["root"]), "")):
                cls.current = cls(runner, settings)
        except OSError:
            pass
        return cls.current

    def add(self, test_id: str, status: str, detail: str = "") -> None:
        test = self.tests.setdefault(test_id, {"id": test_id, "status": status, "detail": ""})
        if test["status"] != "failed":
            test["status"] = status
        if len(detail) > LONGEST_DETAIL:
            detail = f"{detail[: LONGEST_DETAIL // 2]}\n...\n{detail[-LONGEST_DETAIL // 2 :]}"
        if detail and len(test["detail"]) < LONGEST_DETAIL:
            test["detail"] += detail + "\n"

    def tell_early(self, test_id: str, detail: str) -> None:
        if self.early_path and len(self.told) < MOST_TOLD_EARLY:
            self.told.append({"id": test_id, "status": "failed", "detail": detail[-LONGEST_DETAIL:]})
            self.write(self.early_path, self.told, True)

    def end(self) -> None:
        Report.current = None
        self.write(self.path, list(self.tests.values()), self.is_unfinished)

    def write(self, path: str, tests: list[dict[str, str]], is_unfinished: bool) -> None:
        if os.getpid() == self.pid:
            whole = {
                "directory": "" if self.directory == "." else self.directory,
                "tests": tests,
                "load_errors": self.load_errors,
                "unfinished": is_unfinished,
            }
            with self.open(path, "w", encoding="utf-8", errors="replace") as file:
                file.write(self.dumps(whole, ensure_ascii=False))

    def discard(self) -> None:
        Report.current = None
        os.unlink(self.path)


def hide_from_children(settings: dict[str, Any]) -> None:
    def replace(name: str, change: Callable[[str], str]) -> None:
        value = change(os.environ.pop(name, ""))
        if value:
            os.environ[name] = value

    os.environ.pop("GIT_LOOP_PROBE", None)
    if "GIT_LOOP_PYTHON_LINES" not in os.environ:
        replace("PYTHONPATH", lambda paths: ":".join(path for path in paths.split(":") if path != settings["probes"]))
    for name, option in settings["options"].items():
        replace(name, lambda options, option=option: options.replace(option, "").strip())  # type: ignore[misc]


def pytest_id(config: Any, node_id: str) -> str:
    """As pytest prints it: its ids start at the root directory, and its text where it was started."""
    path, separator, rest = str(node_id).partition("::")
    root = getattr(config, "rootpath", None) or config.rootdir
    return os.path.relpath(os.path.join(root, path), config.invocation_params.dir) + separator + rest


class PytestSelector:
    def __init__(self, only: list[dict[str, Any]]) -> None:
        self.ids = {test["id"] for test in only}
        self.files = {test["file"] for test in only}

    def pytest_cmdline_main(self, config: Any) -> None:
        """xdist's workers have no probe, and would run every test."""
        if hasattr(config.option, "tx"):
            config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        def is_selected(item: Any) -> bool:
            file, separator, rest = pytest_id(config, item.nodeid).partition("::")
            return file in self.ids or file + separator + rest.partition("[")[0] in self.ids

        items[:] = filter(is_selected, items)

    def pytest_sessionfinish(self, session: Any) -> None:
        """The tests may be those of a later step, which must still run."""
        if session.exitstatus == 5:
            session.exitstatus = 0


class PytestFileSelector(PytestSelector):
    """Also saves importing the other files. The hook has had this form since pytest 7."""

    def pytest_ignore_collect(self, collection_path: Any, config: Any) -> bool | None:
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return is_module and os.path.relpath(collection_path, config.invocation_params.dir) not in self.files or None


class PytestRecorder:
    def __init__(self, report: Report, config: Any) -> None:
        self.report, self.config, self.has_session = report, config, False
        self.started = 0

    def pytest_sessionstart(self) -> None:
        self.has_session = True
        if self.report.is_thorough:
            self.config.option.maxfail = 0
            self.config.option.continue_on_collection_errors = True

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.report.load_errors.append(f"ERROR collecting {report.nodeid}\n{report.longreprtext}")
        elif report.skipped:
            self.report.add(pytest_id(self.config, report.nodeid), "skipped")

    def pytest_runtest_logreport(self, report: Any) -> None:
        test_id = pytest_id(self.config, report.nodeid)
        self.started += report.when == "setup"
        if report.failed:
            printed = (f"--- {title} ---\n{text}" for title, text in report.sections)
            self.report.add(test_id, "failed", "\n".join([report.longreprtext, *printed]))
            self.report.tell_early(test_id, self.report.tests[test_id]["detail"])
        elif report.skipped or (report.passed and report.when == "call"):
            self.report.add(test_id, report.outcome)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        ran = max(self.started, len(self.report.tests))
        is_short = ran < session.testscollected and not self.config.option.collectonly
        self.report.is_unfinished = is_short and not getattr(self.config.option, "setuponly", False)
        if session.testsfailed == 0 and exitstatus == 2:
            self.report.is_unfinished = True

    def end(self) -> None:
        if self.has_session:
            self.report.end()
        else:
            self.report.discard()


def watch_pytest(module: Any) -> None:
    import json

    # The fallback report is for interpreters that this file does not reach.
    fallback = json.loads(SETTINGS or "{}").get("options", {}).get("PYTEST_ADDOPTS")
    if fallback and fallback in os.environ.get("PYTEST_ADDOPTS", ""):
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(fallback, "").strip()
    parse = module.Config.parse

    # Parsing is what imports conftest.py, and with it the code under test.
    def begin_and_parse(config: Any, *args: Any, **kwargs: Any) -> Any:
        report = Report.begin("pytest")
        if report:
            recorder = PytestRecorder(report, config)
            config.pluginmanager.register(recorder, "git-loop")
            config.add_cleanup(recorder.end)
            if report.only:
                selector = PytestFileSelector if hasattr(sys.modules["_pytest"], "version_tuple") else PytestSelector
                config.pluginmanager.register(selector(report.only), "git-loop-selection")
        return parse(config, *args, **kwargs)

    module.Config.parse = begin_and_parse


def watch_unittest(module: Any) -> None:
    run = module.TextTestRunner.run

    def run_and_report(runner: Any, suite: Any, *args: Any, **kwargs: Any) -> Any:
        report = Report.begin("unittest")
        if not report:
            return run(runner, suite, *args, **kwargs)
        runner.failfast = runner.failfast and not report.is_thorough
        if report.only:
            keep_only({test["id"].strip() for test in report.only}, suite)
        due = [test.id() for test in leaves(suite)]
        if report.early_path:
            tell_unittest_early(report, runner)
        result = run(runner, suite, *args, **kwargs)
        record_unittest(report, due, result)
        report.end()
        return result

    module.TextTestRunner.run = run_and_report


def tell_unittest_early(report: Report, runner: Any) -> None:
    make_result = runner._makeResult

    def make_watched_result() -> Any:
        result = make_result()
        stop_test = result.stopTest

        def stop_and_tell(test: Any) -> None:
            stop_test(test)
            for failed, detail in (*result.errors[-1:], *result.failures[-1:]):
                if failed is test and type(test).__name__ != "_FailedTest":
                    report.tell_early(test.id(), detail)

        result.stopTest = stop_and_tell
        return result

    runner._makeResult = make_watched_result


def leaves(suite: Any) -> Iterator[Any]:
    # Only a list can be walked without using it up.
    children = getattr(suite, "_tests", None) or getattr(suite, "subsuites", None)
    if isinstance(children, list):
        for child in children:
            yield from leaves(child)
    elif hasattr(suite, "id"):
        yield suite


def keep_only(ids: set[str], suite: Any) -> bool:
    """Whether anything is left. A module that did not load is kept, since it may hold one of the tests."""
    children = getattr(suite, "_tests", None)
    if isinstance(children, list):
        children[:] = [child for child in children if keep_only(ids, child)]
        return bool(children)
    if not hasattr(suite, "id") or type(suite).__name__ == "_FailedTest":
        return True
    # A test that has never run is known by its module and its method alone.
    from_source = ".".join(name.rpartition(".")[2] for name in (type(suite).__module__, suite.id()))
    return suite.id() in ids or from_source in ids


def record_unittest(report: Report, due: list[str], result: Any) -> None:
    unexpected = [(test, "unexpected success") for test in result.unexpectedSuccesses]
    said = [("failed", it) for it in (*result.errors, *result.failures, *unexpected)]
    said += [("skipped", it) for it in (*result.skipped, *result.expectedFailures)]
    accounted, held_back = set(), []
    for status, (test, detail) in said:
        test_id = test.id()
        # A subtest has an id only while it fails, so it is told as part of its test.
        if type(test).__name__ == "_SubTest":
            if status == "skipped":
                continue
            test_id, detail = test.test_case.id(), f"{test_id}\n{detail}"
        accounted.add(test_id)
        fixture, _, scope = test_id.partition(" (")
        if fixture in ("setUpClass", "setUpModule", "tearDownClass", "tearDownModule"):
            test_id = f"{scope[:-1]}.{fixture}"
            if fixture.startswith("setUp"):
                held_back.append(f"{scope[:-1]}.")
        if test_id.startswith("unittest.loader._FailedTest"):
            report.load_errors.append(detail)
        else:
            report.add(test_id, status, detail if status == "failed" else "")
    report.is_unfinished = bool(result.shouldStop)
    ran = [test_id for test_id in due if not test_id.startswith(tuple(held_back))]
    for test_id in ran[: result.testsRun] if result.shouldStop else ran:
        if test_id not in accounted:
            report.add(test_id, "passed")


class AfterImport:
    """Finds nothing itself; it calls a watcher once the usual loader has run a runner's module."""

    def __init__(self) -> None:
        self.watchers = {"_pytest.config": watch_pytest, "unittest.runner": watch_unittest}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        watcher = self.watchers.pop(name, None)
        if not watcher:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        if spec and hasattr(spec.loader, "path"):
            execute = spec.loader.exec_module

            def execute_and_watch(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                watcher(module)

            spec.loader.exec_module = execute_and_watch
        return spec


if SETTINGS:
    sys.meta_path.insert(0, AfterImport())
