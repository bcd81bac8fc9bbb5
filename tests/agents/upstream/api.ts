// What the scripted model reads and says, in terms that are the same for every API.

/** A body on the wire. The tests read what real clients send, which no one type describes. */
export type Json = any;

export interface Call {
  id: string;
  name: string;
  input: Json;
}

/** One thing in a request's history. */
export type Part =
  | { kind: "user" | "assistant" | "system"; text: string }
  | { kind: "call" | "result"; id: string; text: string };

export interface Reply {
  text: string;
  calls?: Call[];
  /** Whether signed reasoning comes first, where the API has it. */
  thinks?: boolean;
  usage?: { input: number; output: number };
}

/** A reply with what the provider adds to it. */
export interface Answer extends Required<Reply> {
  number: number;
  model: string;
}

export interface Api {
  /** The names of the tools that a request offers. */
  tools(body: Json): string[];
  history(body: Json): Part[];
  /** The body of a response that is not streamed. */
  whole(answer: Answer): Json;
  /** The server-sent events of one that is. */
  events(answer: Answer): string[];
}

/** The text of content that is a string or a list of blocks. */
export function textOf(content: Json): string {
  if (typeof content === "string") return content;
  return (content ?? []).map((block: Json) => block.text ?? "").join("\n");
}

/** A message's part. A developer's message counts as the system's. */
export function said(role: string, content: Json): Part {
  return { kind: role === "user" || role === "assistant" ? role : "system", text: textOf(content) };
}

/** Text in two pieces, so that whoever reads a stream has to join them. */
export function halves(text: string): string[] {
  const characters = [...text];
  return [characters.splice(0, characters.length / 2).join(""), characters.join("")];
}

/** An event that is named after its type. */
export const named = (event: Json): string =>
  `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

/** About so many words from all over a request, since creel takes only a summary of its source. */
export function summary(history: Part[], length: number): Reply {
  const source = history.map(({ text }) => text).join(" ");
  const words = source.match(/\b[a-z]{2,12}\b/g) ?? [];
  const gap = Math.ceil(words.length / length);
  return { text: words.filter((_, at) => at % gap === 0).join(" ") };
}
