/** What the loops that build/rewrite.ts rewrites call. It loads before any of them runs. */

const PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;
const { values } = Array.prototype;

/** Whether an index gives what its iterator would, but for pairs of surrogates. */
function isList(all: unknown): boolean {
  return typeof all === "string" || (Array.isArray(all) && all[Symbol.iterator] === values);
}

/** Where a string next has one character in two code units, or else -1. */
function nextPair(all: unknown, from: number): number {
  if (typeof all !== "string") return -1;
  PAIR.lastIndex = from;
  return PAIR.test(all) ? PAIR.lastIndex - 2 : -1;
}

/** An iterator, used and closed as `for…of` would. */
class Steps {
  value: unknown;
  readonly #iterator: Iterator<unknown>;
  #isOpen = false;

  constructor(all: Iterable<unknown>) {
    if (!all?.[Symbol.iterator]) throw new TypeError(`${all} is not iterable`);
    this.#iterator = all[Symbol.iterator]();
  }

  next(): boolean {
    // An iterator that throws or ends is not closed.
    this.#isOpen = false;
    const step = this.#iterator.next();
    if (step.done) return false;
    this.value = step.value;
    return (this.#isOpen = true);
  }

  close(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.#iterator.return?.();
  }

  /** Closes it after the loop's body has thrown. */
  abandon(): void {
    try {
      this.close();
    } catch {
      // The body's error is the one that counts.
    }
  }
}

const steps = (all: Iterable<unknown>) => (isList(all) ? null : new Steps(all));

Object.assign(globalThis, { $$loop: { nextPair, steps } });
