// Tells git loop which of a change's lines ran, by V8's own coverage. `src/engine/check/lines.rs` describes the files.
// Wherever that cannot be told for certain, it says "unknown".
'use strict';

const fs = require('fs');
const threads = require('worker_threads');

// Deno loads this too, and refuses to read a variable without a permission.
const directory = globalThis.Deno ? null : process.env.GIT_LOOP_NODE_LINES;
const program = process.argv[1] || '';
const RUNS_NO_TESTS = /\/(npm|npx|pnpm|yarn|corepack|turbo|nx|lerna|tsc|eslint|prettier)(-cli)?(\.c?js)?$/;
const RUNS_CODE_ELSEWHERE = /\/node_modules\/(@?playwright|cypress|karma|puppeteer|webdriver|@vitest\/browser|miniflare)/;
// Coverage keeps each of Jest's sandboxes alive, so it starts afresh whenever the heap has grown by this much.
const MOST_GROWTH = 200 << 20;

// Tests may replace these.
const { appendFileSync, readFileSync } = fs;
const { fileURLToPath } = require('url');

function tell(what, path = '') {
  try {
    appendFileSync(`${directory}/seen`, `${what}\t${path}\n`);
  } catch {
    // The check is over, or this process may not write there.
  }
}

function guarded(action) {
  try {
    action();
  } catch {
    tell('unknown');
  }
}

// The lines of the file `text` that the script `code` ran or has no code for; nothing where the two cannot be matched.
function linesRun(functions, code, text, wanted) {
  const ran = new Uint8Array(code.length);
  for (const { ranges } of functions) ranges.forEach((it) => ran.fill(it.count ? 1 : 0, it.startOffset, it.endOffset));
  const start = code.indexOf(text);
  const inline = [...code.matchAll(/sourceMappingURL=data:[^,\s]*base64,([\w+/=]+)/g)].pop();
  if (start < 0 && !inline) return undefined;
  const map = start < 0 && new (require('module').SourceMap)(JSON.parse(Buffer.from(inline[1], 'base64').toString()));
  const seen = new Map();
  let offset = Math.max(start, 0);
  (map ? code.slice(0, inline.index) : text).split('\n').forEach((line, row) => {
    for (const { index } of line.matchAll(/[\w$]+/g)) {
      const entry = map ? map.findEntry(row, index) : { generatedLine: row, originalLine: row };
      if (entry.generatedLine === row) seen.set(entry.originalLine + 1, seen.get(entry.originalLine + 1) || ran[offset + index]);
    }
    offset += line.length + 1;
  });
  return wanted.filter((line) => seen.get(line) !== 0);
}

function watch() {
  const [root, ...rows] = readFileSync(`${directory}/wanted`, 'utf8').split('\n');
  const wanted = new Map(rows.map((row) => row.split('\t')).map(([lines, path]) => [path, lines.split(' ').map(Number)]));
  const { Session } = require('inspector');
  const { post } = Session.prototype;
  let session;
  let heapAtStart;
  const ask = (method, parameters) => {
    let answer;
    post.call(session, method, parameters, (error, result) => (answer = result));
    return answer;
  };

  function start() {
    session = new Session();
    session.connect();
    ask('Profiler.enable');
    ask('Profiler.startPreciseCoverage', { callCount: false, detailed: true });
    heapAtStart = process.memoryUsage().heapUsed;
  }

  function stop() {
    ask('Profiler.stopPreciseCoverage');
    session.disconnect();
    session = undefined;
  }

  function report({ url, scriptId, functions }) {
    if (RUNS_CODE_ELSEWHERE.test(url)) tell('unknown');
    if (url.includes('/node_modules/')) return;
    const file = url.startsWith('file:///') ? fileURLToPath(url) : url.split('?')[0];
    const path = file.startsWith(`${root}/`) && file.slice(root.length + 1);
    if (path) tell('loaded', path);
    if (!wanted.has(path)) return;
    const text = readFileSync(file, 'utf8');
    // Asking for a script's text takes time, and one of the same length is the file itself.
    const isTheFile = functions[0].ranges[0].startOffset === 0 && functions[0].ranges[0].endOffset === text.length;
    const code = isTheFile ? text : ask('Debugger.enable') && ask('Debugger.getScriptSource', { scriptId }).scriptSource;
    const lines = linesRun(functions, code, text, wanted.get(path));
    (lines || ['unknown']).forEach((line) => tell(line, path));
  }

  function flush() {
    guarded(() => ask('Profiler.takePreciseCoverage').result.forEach(report));
    stop();
  }

  // A thread of a tool, such as a compiler's, may be ended at any time, and runs none of the project's code.
  const mustEnd = threads.isMainThread || /vitest|tinypool|jest-worker/.test(program) || /^\/(?!.*node_modules)/.test(program);
  function end() {
    if (!session) return;
    flush();
    if (mustEnd) tell('ended');
  }

  if (mustEnd) tell('began');
  start();
  process.on('exit', () => guarded(end));
  // A runner ends its workers with this signal. A listener keeps it from ending the process, so it is sent again.
  if (process.send && /vitest|tinypool|jest-worker/.test(program)) {
    process.once('SIGTERM', () => {
      guarded(end);
      if (!process.listenerCount('SIGTERM')) process.kill(process.pid, 'SIGTERM');
    });
  }
  // V8 has one set of counts, and the project's own coverage comes first. With no "ended", the lines are unknown.
  Session.prototype.post = function (method, ...rest) {
    if (session && method === 'Profiler.startPreciseCoverage') guarded(stop);
    return post.call(this, method, ...rest);
  };
  const vm = require('vm');
  const { createContext } = vm;
  vm.createContext = function (...rest) {
    if (session && process.memoryUsage().heapUsed > heapAtStart + MOST_GROWTH) guarded(() => [flush(), start()]);
    return createContext.apply(this, rest);
  };
}

// A child that is given an environment without this file may run the project's code unseen.
function watchChildren() {
  const childProcess = require('child_process');
  const { prototype } = childProcess.ChildProcess;
  const checkChild = (file, environment) => {
    const isWatched = environment.some((pair) => pair.startsWith('NODE_OPTIONS=') && pair.includes(__filename));
    if (!isWatched && !/git$|esbuild$/.test(file)) tell('unknown');
  };
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    guarded(() => checkChild(options.file, options.envPairs));
    return spawn.call(this, options);
  };
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) {
    childProcess[name] = new Proxy(childProcess[name], {
      apply(run, self, words) {
        const { env = process.env } = words.find((word) => word && word.env) || {};
        guarded(() => checkChild(words[0], [`NODE_OPTIONS=${env.NODE_OPTIONS}`]));
        return Reflect.apply(run, self, words);
      },
    });
  }
}

// The first process of `node --test` only starts the others, and has no inspector.
const runsTests = !RUNS_NO_TESTS.test(program) && !process.execArgv.includes('--test');
if (directory && process.env.NODE_V8_COVERAGE) tell('unknown');
else if (directory && runsTests) [watch, watchChildren].forEach(guarded);
