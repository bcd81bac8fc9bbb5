/** Random numbers that a replay repeats. They are not secret. */

let state = 0;

/** Starts the sequence that belongs to this text, by FNV-1a. */
export function seed(text: string): void {
  state = 0x811c9dc5;
  for (const character of text) state = Math.imul(state ^ character.charCodeAt(0), 0x01000193);
}

/** Runs with the same numbers every time, and then goes on with the sequence from before. */
export async function repeatably<T>(run: () => Promise<T>): Promise<T> {
  const before = state;
  state = 0;
  try {
    return await run();
  } finally {
    state = before;
  }
}

/** A number from 0 up to 1, by SplitMix32. */
export function random(): number {
  state = (state + 0x9e3779b9) | 0;
  let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
  return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
}
