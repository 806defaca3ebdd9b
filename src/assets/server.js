// Asking the server. src/cli/serve describes each field.

/**
 * @typedef {{question: string, reason: string, next: string}} Lesson
 * @typedef {{name: string, title: string, description: string, text: string, files: [string, string][], lesson: Lesson | null}} Entry
 * @typedef {{name: string, text: string, sets: string[], moves: [string, number][]}} Question
 * @typedef {{id: string, group: string, label: string, value: number, shown: string, is_moved: boolean, stops: [number, string][]}} Slider
 * @typedef {{words: string, file: string | null, on: string}} Command
 * @typedef {{part: "controls", text: string, sliders: Slider[], command: Command}} Controls
 * @typedef {{part: "report", page: string}} Report
 * @typedef {{part: "error", cause: string, remedy: string | null, place: {line: number, from: number, to: number} | null}} Fault
 */

/** @returns {Promise<Entry[]>} */
export async function catalogue() {
  return (await fetch("/catalogue")).json();
}

/**
 * The parts of the answer as they come. The last is a report or an error, unless `signal` aborts:
 * then no more come, and the server stops its work.
 * @param {Question} question
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Controls | Report | Fault>}
 */
export async function* simulate(question, signal) {
  /** @type {Fault} */
  let fault = { part: "error", cause: "the server does not answer", remedy: "start `poolsim serve` again, then change something", place: null };
  try {
    const response = await fetch("/simulate", { method: "POST", body: JSON.stringify(question), signal });
    if (!response.ok || !response.body) fault = { ...fault, cause: await response.text(), remedy: null };
    else {
      const [reader, decoder] = [response.body.getReader(), new TextDecoder()];
      let [begun, isWhole] = ["", false];
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const lines = decoder.decode(chunk.value, { stream: true }).split("\n");
        lines[0] = begun + lines[0];
        begun = lines.pop() ?? "";
        for (const line of lines) {
          if (signal.aborted) return;
          const part = JSON.parse(line);
          isWhole = part.part !== "controls";
          yield part;
        }
      }
      if (isWhole) return;
    }
  } catch {
    // The connection broke, which is what `fault` says.
  }
  if (!signal.aborted) yield fault;
}
