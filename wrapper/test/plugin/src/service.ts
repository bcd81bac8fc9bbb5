// The client of a service, which connects in the background and does nothing until it has.

export class Service {
  isReady = false;
  readonly #origin: string;

  constructor(origin: string) {
    this.#origin = origin;
  }

  connect(): void {
    this.post("/ready", {}).then(
      () => (this.isReady = true),
      () => {},
    );
  }

  async post(path: string, body: object, patience = 600_000): Promise<string> {
    const request = new Request(new URL(path, this.#origin), {
      method: "POST",
      headers: new Headers({ "content-type": "application/json" }),
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(patience),
    });
    const response = await fetch(request);
    return `${response.status} ${((await response.json()) as { text: string }).text}`;
  }
}
