/**
 * A plugin's timers. Their clock is virtual: when nothing else can run it jumps to the next timer,
 * so a plugin does not really sleep. A service cannot be hurried in that way, so a hook that has
 * sent a request waits in real time.
 */

import * as host from "creel:engine/host@0.1.1";
import * as situation from "creel:engine/situation@0.1.1";

type Callback = (...values: unknown[]) => void;

/** A hook that has waited this long by the virtual clock will never answer. */
const PATIENCE_MS = 600_000;

// The runtime's own, from before the plugin's take their place.
const { setTimeout: setAlarm, clearTimeout: clearAlarm } = globalThis;
const realNow = Date.now;

const timers = new Set<Timer>();
/** What the runtime is doing for the plugin, such as a request. */
const running = new Set<Promise<unknown>>();
let isRealTime = false;
let skipped = 0;
let elapsed = 0;
let clock: (() => number) | undefined;

class Timer {
  due = 0;
  isHeld = true;
  readonly run: () => void;
  readonly delay: number;
  readonly repeats: boolean;

  constructor(run: () => void, delay: unknown, repeats: boolean) {
    this.run = run;
    this.delay = Math.max(Number(delay) || 0, repeats ? 1 : 0);
    this.repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    this.due = elapsed + this.delay;
    timers.add(this);
    return this;
  }

  ref(): this {
    this.isHeld = true;
    return this;
  }

  unref(): this {
    this.isHeld = false;
    return this;
  }
}

const clear = (timer: Timer) => void timers.delete(timer);

export const scheduling = {
  setTimeout: (run: Callback, delay?: number, ...values: unknown[]) =>
    new Timer(() => run(...values), delay, false),
  setInterval: (run: Callback, delay?: number, ...values: unknown[]) =>
    new Timer(() => run(...values), delay, true),
  setImmediate: (run: Callback, ...values: unknown[]) => new Timer(() => run(...values), 0, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};

/**
 * Milliseconds since 1970: the real time with the `clock` power, and otherwise that of the model
 * call. Either has moved on by what the timers waited.
 */
export function now(): number {
  if (!clock) {
    const start = Number(situation.timeMs());
    clock = host.powers().includes("clock") ? () => realNow() + skipped : () => start + elapsed;
  }
  return clock();
}

export function useRealTime(): void {
  isRealTime = true;
}

/** Has the loop wait for work that the runtime does, which it cannot otherwise see. */
export function track<T>(work: Promise<T>): Promise<T> {
  const done = () => running.delete(work);
  running.add(work);
  work.then(done, done);
  return work;
}

/**
 * Runs until the answer is there, and the work that needs no timer is done too: many plugins start
 * to connect in one hook, and expect to be connected in the next.
 */
export async function wait<T>(answer: T | Promise<T>): Promise<T> {
  let isAnswered = false;
  const answered = () => (isAnswered = true);
  Promise.resolve(answer).then(answered, answered);
  for (let hasTimedOut = false; ;) {
    await runMicrotasks();
    // A plugin that answers when its timer fires has given up on its requests.
    if (isAnswered && hasTimedOut) running.clear();
    if (isAnswered && running.size === 0) return answer;

    const timer = first([...timers]);
    if (elapsed > PATIENCE_MS || (!timer && running.size === 0)) {
      throw new Error("the plugin waits for something that will never happen");
    }
    const isReal = isRealTime || running.size > 0;
    const isDue = !isReal || (await sleep(timer));
    if (timer && isDue) fire(timer, isReal);
    hasTimedOut = isDue && !timer?.repeats;
  }
}

/** Runs what the plugin put off, such as a write, since the instance is about to go. */
export async function finish(): Promise<void> {
  // A timer that sets itself again would never end, so only so many are run.
  for (let count = 0; count < 100; count++) {
    const timer = first([...timers].filter((it) => it.isHeld && !it.repeats));
    if (!timer) return;
    await wait(fire(timer, false));
  }
}

const runMicrotasks = () => new Promise((resolve) => setAlarm(resolve, 0));

const first = (among: Timer[]) => among.toSorted((a, b) => a.due - b.due)[0];

/** Waits for the timer, and gives false if some of the running work ends before it is due. */
function sleep(timer: Timer | undefined): Promise<boolean> {
  return new Promise((resolve) => {
    const delay = timer && Math.max(timer.due - elapsed, 0);
    const alarm = timer && setAlarm(() => resolve(true), delay);
    const wake = () => {
      if (alarm) clearAlarm(alarm);
      resolve(false);
    };
    for (const work of running) work.then(wake, wake);
  });
}

function fire(timer: Timer, hasWaited: boolean): void {
  const step = Math.max(timer.due - elapsed, 0);
  elapsed += step;
  if (!hasWaited) skipped += step;
  if (timer.repeats) timer.refresh();
  else timers.delete(timer);
  timer.run();
}
