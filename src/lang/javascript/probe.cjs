// Tells git loop how each test of a Jest, Vitest or Mocha session went. Every node process of a check loads this,
// so it changes nothing until a runner shows itself, and never lets an error of its own reach the runner.
'use strict';

const fs = require('fs');
const Module = require('module');
const path = require('path');

const LONGEST_DETAIL = 40000;
const MOST_TOLD_EARLY = 20;
const MILLISECONDS_BETWEEN_LOOKS = 200;
// Deno loads this too, and refuses to read a variable without a permission.
const settings = globalThis.Deno ? null : JSON.parse(process.env.GIT_LOOP_PROBE || 'null');

// The tests to run, each with its file and its title where those are known; none for a whole run.
const only = (settings && settings.only) || [];
const literal = (text) => text.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&');
const selectedTitles = () => only.map(({ name }) => (name === null ? '' : `${literal(name)}$`)).join('|');
// The end of each path, since a runner may start below the check's directory.
const selectedFiles = () => [...new Set(only.map(({ file }) => (file || '').replace(/^(\.\.\/)+/, '')))].filter(Boolean);

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

// A session that a test starts is the test's own business.
function hideFromChildren() {
  const { env } = process;
  const keep = (name, value) => (value ? (env[name] = value) : delete env[name]);
  keep('GIT_LOOP_PROBE', '');
  const isKept = (entry) => entry !== settings.probes || env.GIT_LOOP_PYTHON_LINES;
  keep('PYTHONPATH', (env.PYTHONPATH || '').split(':').filter(isKept).join(':'));
  for (const [name, option] of Object.entries(settings.options)) keep(name, (env[name] || '').replace(option, '').trim());
}

// From the root of the tree; undefined outside it.
function workingDirectory() {
  const directory = path.relative(fs.realpathSync(settings.root), process.cwd());
  return directory.split('/')[0] === '..' ? undefined : directory;
}

// Node's own runner is read from its text. This shows that the text was not replayed from a task runner's cache.
function markStarted() {
  const directory = workingDirectory();
  if (directory === undefined) return;
  fs.mkdirSync(settings.reports, { recursive: true });
  const file = path.join(settings.reports, `started-${encodeURIComponent(directory).slice(-200)}.node`);
  fs.writeFileSync(file, JSON.stringify({ directory, only_started: true }), { flag: 'wx' });
}

// Its file is made at once and filled at the end, so an empty one means that the process left early.
function begin(runner) {
  hideFromChildren();
  const directory = workingDirectory();
  if (directory === undefined) return undefined;
  const { writeFileSync, rmSync } = fs;
  const file = path.join(settings.reports, `${Date.now()}000000-${process.pid}-${process.hrtime.bigint()}.${runner}`);
  fs.mkdirSync(settings.reports, { recursive: true });
  writeFileSync(file, '');
  // Half a surrogate pair would make the whole report unreadable.
  const whole = (text) => Buffer.from(String(text).slice(0, LONGEST_DETAIL)).toString();
  const report = { directory, tests: [], load_errors: [], errors: [], unfinished: false };
  let hasEnded = false;
  // Runners exit by themselves on a usage error or at `--bail`, and then their text says why.
  process.on('exit', (code) => attempt(() => !hasEnded && code !== 0 && rmSync(file)));
  const entry = (id, title, status, detail = '') => ({ id: whole(id), title: whole(title), status, detail: whole(detail) });
  const told = new Map();
  if (settings.so_far) fs.mkdirSync(settings.so_far, { recursive: true });
  // For whoever is waiting for a failure while the session goes on.
  function tellEarly(id, title, status, detail) {
    if (!settings.so_far || status !== 'failed' || told.has(id) || told.size >= MOST_TOLD_EARLY) return;
    told.set(id, entry(id, title, status, detail));
    const soFar = { directory, tests: [...told.values()], unfinished: true };
    writeFileSync(path.join(settings.so_far, path.basename(file)), JSON.stringify(soFar));
  }
  return {
    early: { add: tellEarly, addError() {}, end() {} },
    add(...test) {
      report.tests.push(entry(...test));
      attempt(() => tellEarly(...test));
    },
    addError: (kind, text) => report[kind].push(whole(text)),
    end(unfinished) {
      writeFileSync(file, JSON.stringify({ ...report, unfinished: Boolean(unfinished) }));
      hasEnded = true;
    },
  };
}

function recordJest(report, results) {
  const statuses = { passed: 'passed', failed: 'failed' };
  for (const suite of results.testResults) {
    const file = path.relative(process.cwd(), suite.testFilePath);
    if (suite.testExecError) {
      report.addError(suite.testResults.length ? 'errors' : 'load_errors', `${file}\n${suite.failureMessage}`);
    }
    // Jest's own rendering has the source around each assertion.
    const rendered = new Map();
    for (const part of (suite.failureMessage || '').replace(/\x1b\[[0-9;]*m/g, '').split(/^ {2}● /m)) {
      const title = part.split('\n', 1)[0];
      rendered.set(title, (rendered.get(title) || '') + part.slice(title.length));
    }
    for (const test of suite.testResults) {
      const title = [...test.ancestorTitles, test.title].join(' › ');
      const status = statuses[test.status] || 'skipped';
      report.add(`${file} › ${title}`, test.title, status, status === 'failed' ? rendered.get(title) || test.failureMessages.join('\n') : '');
    }
  }
  report.end(results.wasInterrupted);
}

function selectInJest(argv) {
  Object.assign(argv, { testNamePattern: selectedTitles(), passWithNoTests: true, coverage: false, collectCoverage: false });
  const _ = selectedFiles().map((file) => `${literal(file)}$`);
  if (_.length) Object.assign(argv, { _, testPathPattern: undefined, testPathPatterns: undefined, runTestsByPath: false });
}

// Every way of starting Jest, react-scripts and nx among them, goes through this package's `runCLI`.
function watchJest() {
  const load = Module._load;
  let watched;
  let report;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request === '@jest/reporters' && settings.so_far && loaded.SummaryReporter) {
      loaded.SummaryReporter.prototype.onTestFileResult = function (test, result, ...others) {
        attempt(() => recordJest(report.early, { testResults: [result] }));
        return this.onTestResult(test, result, ...others);
      };
    }
    if (request !== '@jest/core' || !loaded.runCLI) return loaded;
    async function runCLI(argv, ...others) {
      const runsOnce = !['listTests', 'showConfig', 'clearCache', 'watch', 'watchAll'].some((flag) => argv[flag]);
      const own = runsOnce && attempt(() => begin('jest'));
      report = own;
      if (report && settings.thorough) argv.bail = 0;
      if (report && only.length) selectInJest(argv);
      if (report && settings.jobs && !argv.maxWorkers && !argv.runInBand) argv.maxWorkers = settings.jobs;
      const outcome = await loaded.runCLI(argv, ...others);
      if (own) attempt(() => recordJest(own, outcome.results));
      return outcome;
    }
    watched = watched || Object.defineProperty({ ...loaded, runCLI }, '__esModule', { value: true });
    return watched;
  };
}

function recordVitest(report, vitest) {
  let unfinished = false;
  const describe = (errors = []) => errors.map((error) => error.stack || error.message).join('\n');
  const walk = (task, titles) => {
    const { state, errors } = task.result || {};
    if (task.tasks) {
      const kind = task.filepath && !task.tasks.length ? 'load_errors' : 'errors';
      if (errors && errors.length) report.addError(kind, `${titles.join(' > ')}\n${describe(errors)}`);
      return task.tasks.forEach((child) => walk(child, [...titles, child.name]));
    }
    if (state === 'fail') return report.add(titles.join(' > '), task.name, 'failed', describe(errors));
    unfinished = unfinished || (task.mode === 'run' && state !== 'pass' && state !== 'skip');
    return report.add(titles.join(' > '), task.name, state === 'pass' && !task.fails ? 'passed' : 'skipped');
  };
  for (const file of vitest.state.getFiles()) walk(file, [file.name]);
  report.end(unfinished);
}

// Vitest runs the files that match any of its filters, so ours are applied after the command's own.
function selectInVitest(vitest, configs) {
  const selection = { testNamePattern: new RegExp(selectedTitles()), passWithNoTests: true };
  configs.forEach((config) => Object.assign(config, selection));
  for (const project of vitest.projects) {
    const filter = project.filterFiles.bind(project);
    project.filterFiles = (files, own, ...rest) => filter(filter(files, own, ...rest), selectedFiles(), ...rest);
  }
}

// Adding a reporter would turn off the configured ones, so whichever is in use hands over Vitest's state.
async function watchVitest(directory) {
  const exportsReporters = (file) => attempt(() => fs.readFileSync(file, 'utf8').includes('DefaultReporter'));
  const entry = ['node.js', 'reporters.js'].map((name) => path.join(directory, 'dist', name)).find(exportsReporters);
  const exported = await import(require('url').pathToFileURL(entry));
  let hasBegun = false;
  for (const [name, reporter] of Object.entries(exported)) {
    const onInit = name.endsWith('Reporter') && reporter.prototype && reporter.prototype.onInit;
    if (!onInit) continue;
    reporter.prototype.onInit = function (vitest, ...rest) {
      const report = !hasBegun && !vitest.config.watch && attempt(() => begin('vitest'));
      hasBegun = true;
      if (report) {
        const configs = [vitest.config, ...(vitest.projects || []).map((project) => project.config)];
        if (settings.thorough) configs.forEach((config) => (config.bail = 0));
        if (only.length) attempt(() => selectInVitest(vitest, configs));
        process.prependListener('exit', () => attempt(() => recordVitest(report, vitest)));
        const look = () => attempt(() => recordVitest(report.early, vitest));
        if (settings.so_far) setInterval(look, MILLISECONDS_BETWEEN_LOOKS).unref();
      }
      return onInit.call(this, vitest, ...rest);
    };
  }
}

async function watchMocha(directory) {
  const { main = 'index.js' } = JSON.parse(fs.readFileSync(path.join(directory, 'package.json'), 'utf8'));
  const exported = await import(require('url').pathToFileURL(path.join(directory, main)));
  const { prototype } = exported.Runner || exported.default.Runner;
  const { emit } = prototype;
  const statuses = { pass: 'passed', fail: 'failed', pending: 'skipped' };
  let outermost;
  let report;
  let reported = 0;
  prototype.emit = function (event, test, ...rest) {
    attempt(() => {
      if (event === 'start' && !outermost) {
        [outermost, report] = [this, begin('mocha')];
        const goOn = (suite) => [suite.bail(false), ...suite.suites.map(goOn)];
        if (settings.thorough) goOn(this.suite);
        if (report && only.length) this.grep(new RegExp(selectedTitles()));
      }
      if (this !== outermost || !report) return;
      if (statuses[event]) {
        reported += 1;
        report.add(test.fullTitle(), test.title, statuses[event], rest[0] ? rest[0].stack || rest[0] : '');
      }
      if (event === 'end') report.end(this.failures && this.suite.bail() && reported < this.total);
    });
    return emit.call(this, event, test, ...rest);
  };
}

// `node --test` starts a process for each file, and NODE_OPTIONS may not hold its filter.
function selectInNode() {
  const { prototype } = require('child_process').ChildProcess;
  const { spawn } = prototype;
  // A subtest runs only if the tests around it do.
  const titles = only.flatMap(({ id, name }) => [name, ...id.split(' › ')]);
  const option = `--test-name-pattern=^(?:${titles.map(literal).join('|')})$`;
  prototype.spawn = function (options) {
    const runsTests = (options.envPairs || []).some((pair) => pair.startsWith('NODE_TEST_CONTEXT='));
    if (runsTests) options.args.splice(1, 0, option);
    return spawn.call(this, options);
  };
}

// Vitest and Mocha are watched through their own modules, which must be loaded before the program starts.
function watchProgram() {
  const program = fs.realpathSync(process.argv[1]);
  const [, directory, name] = /^(.*\/(vitest|mocha))\/(?:vitest\.mjs|bin\/_?mocha(?:\.js)?|lib\/cli\/cli\.c?js)$/.exec(program);
  if (name === 'vitest' && ['list', 'bench', 'init'].includes(process.argv[2])) return;
  // Our variable would outrank these flags.
  const isLimited = process.argv.some((word) => /^--.*(parallelism|workers|single-?(thread|fork))/i.test(word));
  if (isLimited && process.env.VITEST_MAX_WORKERS === `${settings.jobs}`) delete process.env.VITEST_MAX_WORKERS;
  const { runMain } = Module;
  Module.runMain = (...args) => {
    Module.runMain = runMain;
    const start = () => setImmediate(() => runMain.apply(Module, args));
    (name === 'vitest' ? watchVitest : watchMocha)(directory).then(start, start);
  };
}

// Turborepo and Lerna have no variable that makes them go on after a failure.
function keepGoing() {
  const [, name] = /\/(turbo|lerna)\/(?:bin\/turbo|(?:dist\/)?cli\.js)$/.exec(fs.realpathSync(process.argv[1]));
  const { argv } = process;
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const words = argv.slice(2, end).filter((word) => !/^--(continue|bail|no-bail)(=|$)/.test(word));
  if (words[0] !== 'run' && !(name === 'turbo' && words.some((word) => word.startsWith('test')))) return;
  argv.splice(2, end - 2, ...words, name === 'turbo' ? '--continue' : '--no-bail');
}

if (settings && process.env.NODE_TEST_CONTEXT) {
  attempt(markStarted);
  hideFromChildren();
} else if (settings && require('worker_threads').isMainThread) {
  const program = process.argv[1] || '';
  if (settings.thorough && /turbo|lerna/.test(program)) attempt(keepGoing);
  // Only tests count in a narrowed run, and a linter that fails before them would keep them from running.
  if (only.length && /\/node_modules\/\.bin\/(eslint|prettier|xo|standard|biome|oxlint)$/.test(program)) process.exit(0);
  if (only.length && only.every(({ name }) => name !== null) && process.execArgv.includes('--test')) selectInNode();
  if (/vitest|mocha/.test(program)) attempt(watchProgram);
  if (/node_modules|jest|test/.test(program)) watchJest();
}
