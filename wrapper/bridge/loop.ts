/**
 * The event loop. Its clock is virtual: when nothing else can run it jumps to the next timer, so
 * a plugin never really sleeps.
 */

import situation from "creel:engine/situation@0.1.1";

type Callback = (...values: unknown[]) => void;

/** A hook that has waited this long by the virtual clock will never answer. */
const PATIENCE_MS = 600_000;

let microtasks: (() => void)[] = [];
const timers = new Set<Timer>();
let elapsed = 0;
let start: number | undefined;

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
  queueMicrotask: (task: () => void) => void microtasks.push(task),
  setTimeout: (run: Callback, delay?: number, ...values: unknown[]) =>
    new Timer(() => run(...values), delay, false),
  setInterval: (run: Callback, delay?: number, ...values: unknown[]) =>
    new Timer(() => run(...values), delay, true),
  setImmediate: (run: Callback, ...values: unknown[]) => new Timer(() => run(...values), 0, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};

// The library that supplies Promise takes its scheduler from these as it loads, and would use
// QuickJS's own Promise if it found that.
Object.assign(globalThis, scheduling, { Promise: undefined });

/** The time of the model call, in milliseconds since 1970, plus what the timers have skipped. */
export function now(): number {
  start ??= Number(situation.timeMs());
  return start + elapsed;
}

/** Runs until the answer is there, and the work that needs no timer is done too. */
export function wait<T>(answer: T | Promise<T>): T {
  let outcome: (() => T) | undefined;
  Promise.resolve(answer).then(
    (value) => (outcome = () => value),
    (error: unknown) =>
      (outcome = () => {
        throw error;
      }),
  );
  for (;;) {
    runMicrotasks();
    if (outcome) return outcome();
    if (elapsed > PATIENCE_MS || !fire([...timers])) {
      throw new Error("the plugin waits for something that will never happen");
    }
  }
}

/** Runs what the plugin put off, such as a write, since the instance is about to go. */
export function finish(): void {
  // A timer that sets itself again would never end, so only so many are run.
  for (let count = 0; count < 100; count++) {
    runMicrotasks();
    if (!fire([...timers].filter((timer) => timer.isHeld && !timer.repeats))) break;
  }
}

function runMicrotasks(): void {
  while (microtasks.length > 0) {
    const batch = microtasks;
    microtasks = [];
    for (const task of batch) task();
  }
}

/** Runs the first of these timers that is due. False if there is none. */
function fire(among: Timer[]): boolean {
  const [timer] = among.toSorted((a, b) => a.due - b.due);
  if (!timer) return false;
  elapsed = Math.max(elapsed, timer.due);
  if (timer.repeats) timer.refresh();
  else timers.delete(timer);
  timer.run();
  return true;
}
